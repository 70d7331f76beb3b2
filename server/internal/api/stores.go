package api

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type storeReply struct {
	Name      string      `json:"name"`
	ID        string      `json:"id"`
	Instance  string      `json:"instance"`
	Version   int64       `json:"version"`
	UpdatedAt optional    `json:"updated_at"`
	State     *shownValue `json:"state,omitempty"`
}

func showStore(s protocol.StoreInfo) storeReply {
	return storeReply{Name: s.Name, ID: s.ID, Instance: s.Instance, Version: s.Version, UpdatedAt: timeOf(s.UpdatedAt)}
}

func (c *call) storeKey() protocol.StoreKey {
	return protocol.StoreKey{Name: c.r.PathValue("store"), ID: c.r.PathValue("id")}
}

type storeList struct {
	Stores []storeReply `json:"stores"`
	More   bool         `json:"more"`
}

func listStores(c *call) (out storeList, err error) {
	request := protocol.ListStoresRequest{
		Name: c.query("name"), After: protocol.StoreKey{Name: c.query("after_name"), ID: c.query("after_id")},
		Limit: int(c.number("page_size", 1, protocol.MaxListSize, 50)),
	}
	if err := c.err(); err != nil {
		return out, err
	}
	page, err := c.namespace.ListStores(c.ctx, request)
	return storeList{each(page.Stores, showStore), page.More}, err
}

func readStore(c *call) (storeReply, error) {
	s, err := c.namespace.ReadStore(c.ctx, protocol.ReadStoreRequest{StoreKey: c.storeKey()})
	out := showStore(s.StoreInfo)
	out.State = c.showValue(s.State)
	return out, err
}

type writeStoreRequest struct {
	State     json.RawMessage `json:"state"`
	Instance  string          `json:"instance"`
	Version   int64           `json:"version"`
	RequestID string          `json:"request_id"`
}

// writeStore creates one if it names no revision, and otherwise replaces the state at that one.
func (a *API) writeStore(c *call, in *writeStoreRequest) (out storeReply, err error) {
	if in.State == nil {
		c.add("state", "is required")
		return out, c.err()
	}
	write := protocol.StoreWrite{StoreKey: c.storeKey(), Revision: protocol.Revision{Instance: in.Instance, Version: in.Version}, State: c.value("state", in.State)}
	if err := cmp.Or(c.err(), write.Check(), a.engine.Admit(admission.New)); err != nil {
		return out, err
	}
	var reply protocol.WriteStoreReply
	if in.Instance == "" {
		var s protocol.StoreState
		s, err = c.namespace.ReadStore(c.ctx, protocol.ReadStoreRequest{StoreKey: write.StoreKey, Initial: write.State})
		reply.Applied = s.Version == 1 && s.State.Equal(write.State)
	} else {
		reply, err = c.namespace.WriteStore(c.ctx, protocol.WriteStoreRequest{StoreWrite: write, RequestID: in.RequestID})
	}
	if err == nil && !reply.Applied {
		err = refuse(http.StatusConflict, "store_changed", "the store is not at the instance and version that were given; read it again")
	}
	if err != nil {
		return out, err
	}
	return readStore(c)
}

type deleteReply struct {
	Deleted bool `json:"deleted"`
}

func deleteStore(c *call) (deleteReply, error) {
	reply, err := c.namespace.WriteStore(c.ctx, protocol.WriteStoreRequest{StoreWrite: protocol.StoreWrite{StoreKey: c.storeKey()}})
	return deleteReply{reply.Applied}, err
}
