package ui

import (
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type storesPage struct {
	frame
	Name   string
	Stores []protocol.StoreInfo
	Pager  pager
}

// storeCursor joins a name and an id, neither of which can hold it.
const storeCursor = "\n"

func listStores(v *visit) (page, error) {
	request := protocol.ListStoresRequest{Name: v.param("name"), Limit: pageSize}
	request.After.Name, request.After.ID, _ = strings.Cut(v.query.Get("after"), storeCursor)
	found, err := v.namespace.ListStores(v.ctx, request)
	p := &storesPage{frame{template: "stores", Title: "Stores", Section: "stores"}, request.Name, found.Stores, v.pager("")}
	if found.More {
		last := found.Stores[len(found.Stores)-1]
		p.Pager = v.pager(last.Name + storeCursor + last.ID)
	}
	return p, err
}

type storePage struct {
	frame
	Store protocol.StoreInfo
	State *value
}

func showStore(v *visit) (page, error) {
	s, err := v.namespace.ReadStore(v.ctx, protocol.ReadStoreRequest{StoreKey: protocol.StoreKey{Name: v.query.Get("name"), ID: v.query.Get("id")}})
	return &storePage{frame{template: "store", Title: s.ID, Section: "stores", Live: true}, s.StoreInfo, v.value("state", s.State, onPage)}, err
}
