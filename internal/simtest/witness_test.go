package simtest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// The witness outlives every process, and notes what their code saw and did.
type witness struct {
	first  sync.Map // what was first seen under each name
	tokens atomic.Int64
	idle   atomic.Bool
}

// agree fails the test unless all who see the thing with that name see the same.
func (s *sim) agree(name string, values ...any) {
	seen := fmt.Sprint(values...)
	if first, _ := s.first.LoadOrStore(name, seen); first != seen {
		s.Errorf("%s was first seen as %.200q, and then as %.200q", name, first, seen)
	}
}

// saw is how workflow code shows that a replay has the same values, errors and time as the first run.
func (st *staff) saw(ctx *flow.Context, what string, values ...any) {
	st.sim.agree(ctx.RunID()+" of "+ctx.WorkflowID()+": "+what, ctx.Now().UnixMicro(), values)
}

// token returns a text that is new each time, and sometimes a large value.
func (s *sim) token() string {
	token := fmt.Sprint("token-", s.tokens.Add(1))
	if s.oneIn(5) {
		token += strings.Repeat(".", threshold)
	}
	return token
}

// labour takes a while, and gives a new result if it is run again.
func (st *staff) labour(ctx context.Context) (string, error) {
	if !sleep(ctx, st.sim.upTo(3*time.Second)) {
		return "", ctx.Err()
	}
	return st.sim.token(), nil
}

// toil is labour that often fails.
func (st *staff) toil(ctx context.Context) (string, error) {
	token, err := st.labour(ctx)
	if err == nil && st.sim.oneIn(3) {
		return "", fmt.Errorf("%s went wrong", token)
	}
	return token, err
}
