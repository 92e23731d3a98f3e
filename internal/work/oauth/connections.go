package oauth

import (
	"context"
	"errors"
	"strings"
	"time"

	"gorm.io/gorm"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

var errBadToken = fault.New(fault.Unauthorized, "The access token is unknown, expired or revoked, or is not for this address.")

// Caller returns who an access token calls as on the route with a path. Nothing is remembered between requests, so a
// revocation, or the person's loss of the agent, binds the very next one.
func (s *Service) Caller(ctx context.Context, token, path string) (gate.Caller, error) {
	path = strings.TrimSuffix(path, "/")
	connection, err := find(s.db.Gorm(ctx), accessToken(), token)
	if errors.Is(err, gorm.ErrRecordNotFound) || (err == nil && !within(path, connection.Resource)) {
		return gate.Caller{}, errBadToken
	} else if err != nil {
		return gate.Caller{}, err
	}
	app, err := s.apps.Get(ctx, connection.AppUID.String())
	if errors.Is(err, apps.ErrNoApp) || (err == nil && !leadsTo(appOf(path), app)) {
		return gate.Caller{}, errBadToken
	} else if err != nil {
		return gate.Caller{}, err
	}
	if !mayUse(policy.For(app, policy.Caller{Person: connection.Person}), app.AgentByUID(connection.AgentUID)) {
		return gate.Caller{}, fault.New(fault.Unauthorized, "The person who made this connection may no longer use its agent.")
	}
	if last := connection.LastUsedAt; last == nil || time.Since(*last) > time.Minute {
		_, err = s.db.Pool.Exec(ctx, "UPDATE remit.connections SET last_used_at = $2 WHERE uid = $1", connection.UID, time.Now())
	}
	return gate.Caller{App: app.UID, Agent: connection.AgentUID, Person: connection.Person, Context: actionlog.Context{UID: connection.UID, Lapses: true}}, err
}

// standing selects the connections that a person may see and revoke: their own or, for an admin, everyone's.
func standing(query *gorm.DB, person *models.Person) *gorm.DB {
	return query.Preload("Person").Where("revoked_at IS NULL AND expires_at > ? AND (? OR person_uid = ?)", time.Now(), person.Admin, person.UID)
}

// Connections lists those that a person may see, newest first.
func (s *Service) Connections(ctx context.Context, person *models.Person) (list []*models.Connection, err error) {
	err = standing(s.db.Gorm(ctx), person).Order("uid DESC").Find(&list).Error
	return list, err
}

// Revoke ends a connection, with all its tokens.
func (s *Service) Revoke(ctx context.Context, person *models.Person, uid string) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		var connection models.Connection
		err := standing(tx.Gorm(ctx), person).Take(&connection, "uid::text = ?", fault.Shorten(uid, 64)).Error
		if errors.Is(err, gorm.ErrRecordNotFound) {
			return fault.New(fault.NotFound, "There is no such connection.")
		} else if err != nil {
			return err
		}
		return revoke(ctx, tx, audit.Actor{Person: person}, &connection, "")
	})
}

func revoke(ctx context.Context, tx *database.Tx, actor audit.Actor, connection *models.Connection, why string) error {
	if _, err := tx.Exec(ctx, "UPDATE remit.connections SET revoked_at = $2 WHERE uid = $1", connection.UID, time.Now()); err != nil {
		return err
	}
	summary := "revoke the connection of " + fault.Quote(connection.ClientName) + " for " + connection.Person.Email + why
	return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &connection.AppUID, Act: "connection.revoke", Summary: summary})
}
