package flow

import (
	"context"
	"io"
	"time"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// ExportOptions adjust an export. The zero value works.
type ExportOptions struct {
	// RunID is the workflow's last run if empty.
	RunID string
	// SigningKey, if set, signs the bundle with HMAC-SHA256. SigningKeyID names it there.
	SigningKey, SigningKeyID string
}

// Export returns a run as a bundle: JSON with its history, its large values and the records of
// its effects, up to 256 MiB. [Client.Import] and [Worker.Check] read it, and so do the official SDKs.
func (c *Client) Export(ctx context.Context, workflowID string, options ExportOptions) ([]byte, error) {
	ref, err := RunRef{workflowID, options.RunID}.parse()
	if err != nil {
		return nil, err
	}
	return bundle.Export(ctx, c.engine, ref, bundle.Signer{Key: options.SigningKey, KeyID: options.SigningKeyID}, time.Now())
}

// ImportOptions adjust an import. The zero value works.
type ImportOptions struct {
	// DryRun checks all that it can, and stores nothing.
	DryRun bool
	// SigningKey, if set, refuses any bundle that it did not sign. A server may have its own.
	SigningKey string
	// By is who asks, for the run's history.
	By string
}

// Imported says what became of a bundle.
type Imported struct {
	RunRef
	// Repeated means that it had been imported before.
	Repeated bool
	// Warnings name what the run needs and a bundle does not hold, such as a child or a store.
	Warnings []string
}

// Import stores the run of a bundle, whole or not at all, and is safe to repeat. An open run
// carries on, so pause it before the export and terminate the original after. Its error is
// [ErrBadBundle] or [ErrIDTaken]. A server takes it only from an admin.
func (c *Client) Import(ctx context.Context, file io.Reader, options ImportOptions) (Imported, error) {
	text, err := bundle.Text(file)
	if err != nil {
		return Imported{}, err
	}
	reply, err := c.engine.Import(ctx, protocol.ImportRequest{Bundle: text, DryRun: options.DryRun, By: options.By, SigningKey: options.SigningKey})
	if err != nil {
		return Imported{}, err
	}
	return Imported{RunRef{reply.WorkflowID, reply.RunID.String()}, reply.Status == protocol.AlreadyImported, append([]string(nil), reply.Warnings...)}, nil
}
