package actionlog

import (
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/models"
)

// Rejection is Failure for a call that the database may have rejected. It keeps PostgreSQL's reason, from cause.
func Rejection(kind models.Kind, shown *fault.Error, cause error) *models.Failure {
	failure := Failure(shown)
	if kind.Is().WritesRows {
		failure.Database = tables.WhyRejected(cause)
	}
	return failure
}

// withoutDatabase is a failure for anyone but an admin.
func withoutDatabase(failure *models.Failure) *models.Failure {
	if failure == nil {
		return nil
	}
	return &models.Failure{Code: failure.Code, Message: failure.Message, Fields: failure.Fields}
}
