package outbound

import (
	"remit/internal/gate/toolbox"
	"remit/internal/org/secrets"
)

// Delivery describes the result of a message.
func Delivery() *toolbox.Schema {
	return toolbox.Object(toolbox.Flag("delivered", "False if no provider is set, so that it stays in the Outbox.").Needed(),
		toolbox.String("message_id", "The provider's.").OrNull(), toolbox.String("message", "Why it was not delivered."))
}

// Reply describes the result of a request to another service.
func Reply() *toolbox.Schema {
	return toolbox.Object(toolbox.Count("status", "The HTTP status."), toolbox.Any("body", "JSON, or else a string."),
		toolbox.String(secrets.LeftOut, "Why body is null."),
		toolbox.Flag("delivered", "In place of the others, if the reply was lost and a person has confirmed that the request arrived."))
}
