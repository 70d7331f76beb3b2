package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/dbcopy"
	"github.com/perdure-dev/perdure/postgres"
	"github.com/perdure-dev/perdure/sqlite"
)

func dbCommand() *cobra.Command {
	return group("db", "Back up or move a database", backupCommand(), copyCommand())
}

func backupCommand() *cobra.Command {
	var db, to string
	var storage storage
	cmd := &cobra.Command{
		Use: "backup --to FILE", Short: "Take a consistent copy of a SQLite database and its large values, while in use", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if connectionString.MatchString(db) || connectionString.MatchString(to) {
				return usagef("--db and --to must be SQLite files; back up PostgreSQL with pg_dump or its own archiving")
			}
			if err := cmp.Or(requireFile(db), readEnvironment(cmd.Flags(), os.Environ())); err != nil {
				return err
			}
			if err := perdure.Backup(cmd.Context(), perdure.Config{DB: sqlite.File(db), Payloads: storage.config()}, to); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Backed up to", printable(to))
			return err
		},
	}
	cmd.Flags().StringVar(&db, "db", defaultDatabase, "SQLite file")
	cmd.Flags().StringVar(&to, "to", "", "file to create")
	storage.addFlags(cmd.Flags())
	nameVariables(cmd.Flags())
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	completeFiles(cmd, "db", "to", "payload-folder")
	return cmd
}

func copyCommand() *cobra.Command {
	var from, folder, to string
	cmd := &cobra.Command{
		Use: "copy --from FILE --to URL", Short: "Move a stopped deployment from SQLite to an empty PostgreSQL database", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if connectionString.MatchString(from) || !connectionString.MatchString(to) {
				return usagef("--from must be a SQLite file, and --to a PostgreSQL URL")
			}
			if err := cmp.Or(requireFile(from), readEnvironment(cmd.Flags(), os.Environ())); err != nil {
				return err
			}
			if err := dbcopy.Copy(cmd.Context(), sqlite.File(from), folder, postgres.URL(to), func(p dbcopy.Progress) { cmd.PrintErrln(p) }); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Copied and verified. Start no engine on the SQLite file again, or its open runs will run twice.")
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "SQLite file")
	cmd.Flags().StringVar(&to, "to", "", "PostgreSQL URL")
	cmd.Flags().StringVar(&folder, "payload-folder", "", "folder of large values, which move into PostgreSQL (default: beside the file)")
	nameVariables(cmd.Flags())
	cobra.CheckErr(cmp.Or(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")))
	completeFiles(cmd, "from", "payload-folder")
	return cmd
}
