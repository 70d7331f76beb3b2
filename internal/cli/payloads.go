package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/payload"
)

func payloadsCommand() *cobra.Command {
	hold := group("backup-hold", "Keep large values from being deleted while a backup is taken",
		holdCommand("acquire", "Take the hold, and wait for any deletion that has begun", true, (*payload.Service).AcquireHold),
		holdCommand("renew", "Extend the hold, to at most 24 hours after it was taken", true, (*payload.Service).RenewHold),
		holdCommand("release", "End the hold", false, func(s *payload.Service, ctx context.Context, owner uuid.UUID, _ time.Duration) (payload.Hold, error) {
			return s.ReleaseHold(ctx, owner)
		}),
		holdCommand("status", "Show the hold; with --owner, fail unless that one's is active", false, holdStatus))
	return group("payloads", "Look after the values that are stored outside history", hold, cleanupCommand())
}

func holdStatus(s *payload.Service, ctx context.Context, owner uuid.UUID, _ time.Duration) (payload.Hold, error) {
	if owner == uuid.Nil {
		return s.CurrentHold(ctx)
	}
	return s.CheckHold(ctx, owner)
}

// withPayloads opens no engine, which would start work of its own.
func withPayloads(ctx context.Context, db string, config payload.Config, work func(*payload.Service) error) error {
	if err := requireFile(db); err != nil {
		return err
	}
	driver, err := database(db).Open(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(payload.New(driver, config, time.Now)), driver.Close())
}

type holdReport struct {
	Active     bool      `json:"active"`
	Owner      string    `json:"owner,omitempty"`
	AcquiredAt time.Time `json:"acquired_at,omitzero"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	ReleasedAt time.Time `json:"released_at,omitzero"`
	Deadline   time.Time `json:"renewable_until,omitzero"`
	Error      string    `json:"error,omitempty"`
}

func holdCommand(verb, short string, takesTerm bool, act func(*payload.Service, context.Context, uuid.UUID, time.Duration) (payload.Hold, error)) *cobra.Command {
	var db, owner string
	var term time.Duration
	cmd := &cobra.Command{Use: verb, Short: short, Args: cobra.NoArgs}
	cmd.Flags().StringVar(&db, "db", defaultDatabase, "SQLite file or PostgreSQL URL")
	cmd.Flags().StringVar(&owner, "owner", "", "a UUID, new for each backup")
	if completeFiles(cmd, "db"); takesTerm {
		secondsVar(cmd.Flags(), &term, "ttl", payload.DefaultHoldTerm, "how long from now it lasts, from 1 to 3600 seconds")
	}
	if verb != "status" {
		cobra.CheckErr(cmd.MarkFlagRequired("owner"))
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		id, _ := uuid.Parse(strings.TrimSpace(owner))
		if cmd.Flags().Changed("owner") && (uuid.Validate(strings.TrimSpace(owner)) != nil || id == uuid.Nil) {
			return usagef("--owner takes a UUID, such as uuidgen makes, not %.40q", owner)
		}
		return withPayloads(cmd.Context(), db, payload.Config{}, func(s *payload.Service) error {
			h, err := act(s, cmd.Context(), id, term)
			report := holdReport{Active: h.Active, Owner: h.Owner, AcquiredAt: h.AcquiredAt.Std(), ExpiresAt: h.ExpiresAt.Std(), ReleasedAt: h.ReleasedAt.Std()}
			if h.Active {
				report.Deadline = h.Deadline().Std()
			}
			if err != nil {
				report.Error = err.Error()
			}
			return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
		})
	}
	return cmd
}

func cleanupCommand() *cobra.Command {
	var db, namespace string
	var limit int
	var storage storage
	cmd := &cobra.Command{Use: "cleanup", Short: "Delete expired uploads now, as every engine does by itself", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&db, "db", defaultDatabase, "SQLite file or PostgreSQL URL")
	cmd.Flags().StringVar(&namespace, "namespace", "", "only this one (default: all)")
	cmd.Flags().IntVar(&limit, "limit", payload.DefaultPassSize, "most to delete, up to 1000")
	storage.addFlags(cmd.Flags())
	nameVariables(cmd.Flags())
	completeFiles(cmd, "db", "payload-folder")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := readEnvironment(cmd.Flags(), os.Environ()); err != nil {
			return err
		}
		config := payload.Config{Folder: storage.Folder, Bucket: storage.bucket.Open(cmd.Context())}
		return withPayloads(cmd.Context(), db, config, func(s *payload.Service) error {
			report, err := s.Clean(cmd.Context(), strings.ToLower(namespace), limit)
			if err != nil {
				return err
			}
			if report.Blocked > 0 {
				err = fmt.Errorf("%d could not be deleted: %w", report.Blocked, cmp.Or(report.Cause, errors.New("a backup has the hold")))
			}
			return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
		})
	}
	return cmd
}
