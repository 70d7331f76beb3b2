package cli

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func storeCommand() *cobra.Command {
	t := new(target)
	cmd := group("store", "Inspect and delete the state that runs share", t.listStoresCommand(),
		t.aboutStore("get NAME ID", "Print a store's state", getStore),
		t.aboutStore("delete NAME ID", "Delete a store; a run that uses it again creates it anew", deleteStore))
	cmd.Long = cmd.Short + ".\n\n" + exitHelp
	t.addFlags(cmd)
	return cmd
}

func (t *target) aboutStore(use, short string, body func(*session, protocol.StoreKey) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: asInUse, RunE: t.run(func(s *session, args []string) error {
		return body(s, protocol.StoreKey{Name: args[0], ID: args[1]})
	})}
}

type storeRow struct {
	Name      string          `json:"name"`
	ID        string          `json:"id"`
	Instance  string          `json:"instance"`
	Version   int64           `json:"version"`
	UpdatedAt time.Time       `json:"updated_at"`
	State     json.RawMessage `json:"state,omitempty"`
}

func storeRowOf(s protocol.StoreInfo, state json.RawMessage) storeRow {
	return storeRow{s.Name, s.ID, s.Instance, s.Version, s.UpdatedAt.Std(), state}
}

func (s storeRow) rows() [][]string {
	if s.State != nil {
		return [][]string{{string(s.State)}}
	}
	return [][]string{{s.Name, s.ID, strconv.FormatInt(s.Version, 10), timeCell(s.UpdatedAt)}}
}

func (t *target) listStoresCommand() *cobra.Command {
	var request protocol.ListStoresRequest
	var limit uint
	cmd := &cobra.Command{Use: "list", Short: "List stores, by name and id", Args: cobra.NoArgs, RunE: t.run(func(s *session, _ []string) error {
		return s.printPages(s.heading("NAME", "ID", "VERSION", "UPDATED"), limit, func(size int) (rows []answer, more bool, _ error) {
			request.Limit = size
			page, err := s.engine.ListStores(s.ctx, request)
			for _, store := range page.Stores {
				rows, request.After = append(rows, storeRowOf(store, nil)), store.StoreKey
			}
			return rows, page.More, err
		})
	})}
	cmd.Flags().StringVar(&request.Name, "name", "", "only those of this name")
	cmd.Flags().UintVar(&limit, "limit", 50, "most to list, or 0 for all")
	return cmd
}

func getStore(s *session, key protocol.StoreKey) error {
	store, err := s.engine.ReadStore(s.ctx, protocol.ReadStoreRequest{StoreKey: key})
	state, unread := s.ending(store.State, nil)
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	return s.print(storeRowOf(store.StoreInfo, state.Result))
}

type deletedStore struct {
	Outcome string `json:"outcome"`
	Name    string `json:"name"`
	ID      string `json:"id"`
}

func (d deletedStore) rows() [][]string { return [][]string{{d.Name + " " + d.ID + ": " + d.Outcome}} }

func deleteStore(s *session, key protocol.StoreKey) error {
	switch reply, err := s.engine.WriteStore(s.ctx, protocol.WriteStoreRequest{StoreWrite: protocol.StoreWrite{StoreKey: key}}); {
	case err != nil:
		return err
	case !reply.Applied:
		return protocol.NoSuchStore.Errorf("no store %q has the id %q", key.Name, key.ID)
	}
	return s.print(deletedStore{"deleted", key.Name, key.ID})
}
