package uploads

import (
	"context"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps/importer"
	"remit/internal/platform/database"
	"remit/internal/platform/pace"
	"remit/models"
)

const (
	heartbeat = 500 * time.Millisecond
	// silence is how long after its last heartbeat an import counts as cut off.
	silence = time.Minute
	// quick is how long Start waits, so that a small file needs no page of progress.
	quick = 2 * time.Second
)

// Start imports an upload, unless that has been done or is under way. choices are kept with a failure, for the form.
func (s *Store) Start(ctx context.Context, actor audit.Actor, upload *models.Upload, job importer.Job, choices url.Values) error {
	claimed := s.db.Gorm(ctx).Model(upload).Where("progress = '' AND outcome->>'app' IS NULL").Update("progress", "Starting")
	if claimed.RowsAffected == 0 {
		return claimed.Error
	}
	done := make(chan struct{})
	s.importing.Go(func() {
		defer close(done)
		if err := s.run(context.WithoutCancel(ctx), actor, upload, job, choices); err != nil {
			s.logger.ErrorContext(ctx, "the outcome of an import was lost", "upload", upload.UID, "error", err)
		}
	})
	select {
	case <-done:
	case <-time.After(quick):
	}
	return nil
}

// Wait returns once the imports under way on this node have ended, and their outcomes are stored.
func (s *Store) Wait() { s.importing.Wait() }

func (s *Store) run(ctx context.Context, actor audit.Actor, upload *models.Upload, job importer.Job, choices url.Values) error {
	var latest atomic.Pointer[importer.Progress]
	latest.Store(&importer.Progress{Phase: importer.Reading})
	job.Options.FileName = upload.Name
	job.Progress = func(progress importer.Progress) { latest.Store(&progress) }
	stop := pace.Every(heartbeat, func() {
		now := latest.Load()
		s.db.Gorm(ctx).Select("progress", "percent", "updated_at").Updates(&models.Upload{UID: upload.UID, Progress: now.String(), Percent: now.Percent()}) // a lost beat harms nothing
	})
	outcome := s.outcome(ctx, actor, upload, job, choices)
	stop()
	err := s.db.Gorm(ctx).Select("progress", "percent", "outcome", "updated_at").Updates(&models.Upload{UID: upload.UID, Outcome: outcome}).Error
	if err == nil && outcome.Failure == nil {
		_, err = s.db.Pool.Exec(ctx, "DELETE FROM remit.upload_parts WHERE upload_uid = $1", upload.UID)
	}
	return err
}

func (s *Store) outcome(ctx context.Context, actor audit.Actor, upload *models.Upload, job importer.Job, choices url.Values) *models.ImportOutcome {
	var report importer.Report
	err := s.withFile(ctx, upload, func(path string) (err error) {
		// No request is left to recover for this goroutine.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the import panicked: %v", cause)
			}
		}()
		job.Path = path
		report, err = importer.Import(ctx, s.db, s.apps, actor, job)
		return err
	})
	if err != nil {
		failure := database.Explain(err)
		if failure.Transient() {
			s.logger.ErrorContext(ctx, "import failed", "error", failure.Cause)
		}
		return &models.ImportOutcome{Failure: actionlog.Failure(failure), Choices: choices}
	}
	outcome := &models.ImportOutcome{App: report.App.Slug, Action: report.Action}
	for _, table := range report.Tables {
		outcome.Tables = append(outcome.Tables, table.Table)
		outcome.Lines = append(outcome.Lines, table.String())
		outcome.Notes = append(outcome.Notes, table.Notes...)
	}
	return outcome
}
