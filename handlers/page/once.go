package page

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/org/receipts"
	"remit/internal/platform/database"
	"remit/views/ui"
)

const receiptKey = "receipt"

// Once guards a form that makes something. Sent again from the same page with the same content, as by a second click
// or a reload, it makes nothing, and leads where the first one did.
func (p *Pages) Once(handle echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !Posted(c).Has(ui.OnceField) || Partial(c) {
			return handle(c)
		}
		request := c.Request()
		// A second click hangs up on the first, which must still come to its end.
		ctx := context.WithoutCancel(request.Context())
		c.SetRequest(request.WithContext(ctx))
		digest := sha256.Sum256(fmt.Append(nil, handlers.Who(c).Person.UID, request.URL.EscapedPath(), "?", Posted(c).Encode()))
		first, err := receipts.Claim(ctx, p.config.DB.Pool, digest[:])
		if err != nil {
			return err
		} else if first != nil {
			return p.Done(c, first.Path, first.Message)
		}
		err = handle(c)
		var unrecorded error
		if receipt, made := c.Get(receiptKey).(receipts.Receipt); made {
			unrecorded = receipts.Keep(ctx, p.config.DB.Pool, digest[:], receipt)
		} else if r := rejection(c); !errors.Is(err, database.ErrCommit) && (r == nil || !r.inDoubt) {
			unrecorded = receipts.Release(ctx, p.config.DB.Pool, digest[:])
		}
		return cmp.Or(err, unrecorded)
	}
}

// Made tells Once that a form has made something, though it is answered by a page and not by Done. What that page
// shows may be a secret, so it is not kept.
func Made(c echo.Context, back string) {
	c.Set(receiptKey, receipts.Receipt{Path: back, Message: "That form was already sent, so it did nothing this time. What it showed is not shown again."})
}
