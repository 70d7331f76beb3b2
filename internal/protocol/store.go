package protocol

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
)

// A StoreKey names a store.
type StoreKey struct{ Name, ID string }

// Check refuses a malformed key.
func (k StoreKey) Check() error {
	return cmp.Or(CheckName("store name", k.Name), CheckName("store id", k.ID))
}

// A Revision is one state of a store. No two are equal, even if it is deleted and created again.
type Revision struct {
	Instance string
	Version  int64 // from 1
}

// StoreInfo is a store as a list shows it.
type StoreInfo struct {
	StoreKey  `cbor:"Key"`
	Revision  `cbor:"Revision"`
	UpdatedAt history.Time
}

// ReadStoreRequest asks for a store.
type ReadStoreRequest struct {
	StoreKey  `cbor:"Key"`
	Initial   history.Payload // if set, one that does not exist is created with it
	RequestID string          // of a write that the caller is about to make
}

// Check refuses a malformed request.
func (r ReadStoreRequest) Check() error {
	return cmp.Or(r.StoreKey.Check(), checkOptionalPayload("initial state", r.Initial), checkOptionalName("key", r.RequestID))
}

// StoreState is the answer.
type StoreState struct {
	StoreInfo `cbor:"Info"`
	State     history.Payload
	Repeated  bool // whether that write has been made
}

// A StoreWrite replaces or deletes a store, if that is still at the revision.
type StoreWrite struct {
	StoreKey `cbor:"Key"`
	Revision `cbor:"Revision"` // a client may leave it zero, for any
	State    history.Payload   // nil to delete it
	// Takes means that a Step claims something, which must not happen if its code is about to
	// lose interest. So the code must have been shown all that has happened to the run.
	Takes bool `cbor:",omitempty"`
}

// Check refuses a malformed write.
func (w StoreWrite) Check() error {
	if (w.Instance == "") != (w.Version == 0) {
		return Invalid.Errorf("a store's revision needs both its instance and its version")
	}
	return cmp.Or(w.StoreKey.Check(), checkOptionalName("store instance", w.Instance), checkOptionalPayload("state", w.State))
}

// WriteStoreRequest is a client's.
type WriteStoreRequest struct {
	StoreWrite `cbor:"Write"`
	RequestID  string // if set, a second write with it within a day is acknowledged and dropped
}

// Check refuses a malformed request.
func (r WriteStoreRequest) Check() error {
	return cmp.Or(r.StoreWrite.Check(), checkOptionalName("key", r.RequestID))
}

// WriteStoreReply is not applied if the store has changed or does not exist.
type WriteStoreReply struct {
	Applied, Repeated bool
}

// ListStoresRequest asks for a page of stores, by name and id.
type ListStoresRequest struct {
	Name  string // any, if empty
	After StoreKey
	Limit int
}

// Check refuses a malformed request.
func (r ListStoresRequest) Check() error {
	return cmp.Or(checkPageSize(r.Limit), checkOptionalName("store name", r.Name),
		checkOptionalName("store name", r.After.Name), checkOptionalName("store id", r.After.ID))
}

// StoreList is the page.
type StoreList struct {
	Stores []StoreInfo
	More   bool
}
