// Package uploads keeps the files that admins send from a browser while they look them over, and imports them in the
// background, so that a page can show how far it has come.
package uploads

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/apps"
	"remit/internal/apps/importer"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	// MaxSize is the largest file, in bytes.
	MaxSize  = 100 << 20
	partSize = 1 << 20
	lifetime = 24 * time.Hour
)

var errNoUpload = fault.New(fault.NotFound, "There is no such upload. Files are kept for a day; send it again.")

// Store holds the uploads.
type Store struct {
	db        *database.DB
	apps      *apps.Store
	logger    *slog.Logger
	importing sync.WaitGroup
}

// NewStore returns the uploads in db.
func NewStore(db *database.DB, store *apps.Store, logger *slog.Logger) *Store {
	return &Store{db: db, apps: store, logger: logger}
}

// Put keeps a file. It holds no connection while it waits for content.
func (s *Store) Put(ctx context.Context, person *models.Person, name string, content io.Reader) (_ *models.Upload, err error) {
	upload := &models.Upload{UID: models.NewUID(), PersonUID: person.UID, Name: fault.Shorten(filepath.Base(name), 200)}
	if err := s.db.Gorm(ctx).Create(upload).Error; err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.db.Gorm(context.WithoutCancel(ctx)).Delete(upload) // what this leaves, Sweep takes
		}
	}()
	var part bytes.Buffer
	for position := 0; ; position++ {
		part.Reset()
		if n, err := part.ReadFrom(io.LimitReader(content, partSize)); err != nil || n == 0 {
			return upload, err
		}
		if position == MaxSize/partSize {
			return nil, fault.New(fault.TooLarge, "The file passes the limit of 100 MiB. remit import takes up to 1 GiB.")
		}
		if _, err := s.db.Pool.Exec(ctx, "INSERT INTO remit.upload_parts VALUES ($1, $2, $3)", upload.UID, position, part.Bytes()); err != nil {
			return nil, err
		}
	}
}

// Get returns one of the person's own uploads.
func (s *Store) Get(ctx context.Context, person *models.Person, uid string) (*models.Upload, error) {
	parsed, err := uuid.Parse(uid)
	if err != nil {
		return nil, errNoUpload
	}
	var upload models.Upload
	if err := s.db.Gorm(ctx).Limit(1).Find(&upload, "uid = ? AND person_uid = ?", parsed, person.UID).Error; err != nil {
		return nil, err
	}
	if upload.UID == uuid.Nil {
		return nil, errNoUpload
	}
	if upload.Progress != "" && time.Since(upload.UpdatedAt) > silence {
		return nil, fault.New(fault.Conflict, "The server stopped during this import. An import is all or nothing, and the log shows whether it was made.")
	}
	return &upload, nil
}

// Inspect describes an upload's sheets.
func (s *Store) Inspect(ctx context.Context, upload *models.Upload, options importer.Options) (sheets []*importer.Sheet, err error) {
	options.FileName = upload.Name
	err = s.withFile(ctx, upload, func(path string) (err error) {
		sheets, err = importer.Inspect(path, options)
		return err
	})
	return sheets, err
}

func (s *Store) withFile(ctx context.Context, upload *models.Upload, use func(path string) error) error {
	file, err := os.CreateTemp("", "remit-upload")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	var part []byte
	rows, _ := s.db.Pool.Query(ctx, "SELECT content FROM remit.upload_parts WHERE upload_uid = $1 ORDER BY position", upload.UID) // ForEachRow reports the error
	_, err = pgx.ForEachRow(rows, []any{&part}, func() error {
		_, err := file.Write(part)
		return err
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return use(file.Name())
}

// Sweep forgets old uploads.
func (s *Store) Sweep(ctx context.Context) error {
	return s.db.Gorm(ctx).Delete(&models.Upload{}, "updated_at < ?", time.Now().Add(-lifetime)).Error
}
