package hazards

import (
	"context"
	secret "crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	oldrand "math/rand"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/flow"
)

func clock(ctx *flow.Context) {
	began := time.Now()     // want `^workflow code calls time.Now; use ctx.Now$`
	_ = time.Since(began)   // want `time.Since; use ctx.Now`
	time.Sleep(time.Second) // want `time.Sleep; use flow.Sleep`
	time.NewTicker(1)       // want `time.NewTicker; use flow.Sleep`

	ctx.Now().In(time.Local) // want `uses time.Local; read it in flow.SideEffect`
	ctx.Now().Local()        // want `calls .*Time.*Local; read it in flow.SideEffect`

	_ = ctx.Now().Add(time.Hour).After(time.Unix(0, 0))
	ctx.Now().In(time.UTC)
}

func randomness(ctx *flow.Context, key []byte) {
	rand.IntN(6)                    // want `rand.IntN; use ctx.Rand`
	rand.N[int](6)                  // want `rand.N; use ctx.Rand`
	oldrand.Int63()                 // want `rand.Int63; use ctx.Rand`
	secret.Text()                   // want `rand.Text; .*flow.SideEffect`
	io.ReadFull(secret.Reader, key) // want `uses rand.Reader`
	uuid.New()                      // want `uuid.New; use flow.NewUUID`

	ctx.Rand().IntN(6)
	rand.New(rand.NewPCG(1, 2)).Float64()
	_ = uuid.NewSHA1(flow.NewUUID(ctx), key).String()
}

func concurrency(ctx *flow.Context, c chan int, mu *sync.Mutex, group *sync.WaitGroup) {
	go time.Sleep(1) // want `starts a goroutine; use flow.Go`
	c <- 1           // want `sends on a channel; use a future`
	<-c              // want `receives from a channel`
	for range c {    // want `ranges over a channel`
	}
	select { // want `selects on channels; .*flow.Race`
	case c <- 1:
	case <-c:
		time.Now() // want `time.Now`
	}
	mu.Lock()    // want `sync.Mutex.Lock; coroutines take turns`
	group.Wait() // want `sync.WaitGroup.Wait; use flow.Go and flow.Wait`
}

type warehouse interface {
	Reserve(context.Context, string) error
	Name() string
}

func inputOutput(ctx *flow.Context, db *sql.DB, w warehouse, send func(context.Context), client *flow.Client) {
	os.ReadFile("rates")                 // want `os.ReadFile; move it into flow.Step or an activity`
	http.Get("rates")                    // want `http.Get; move it`
	http.DefaultClient.Do(nil)           // want `http.Client.Do; move it`
	net.Dial("tcp", "rates")             // want `net.Dial; move it`
	db.Exec("DELETE FROM t")             // want `sql.DB.Exec; move it`
	exec.Command("date").Run()           // want `exec.Cmd.Run; move it`
	w.Reserve(context.TODO(), "tea")     // want `calls warehouse.Reserve, which takes a context.Context; move it`
	send(context.TODO())                 // want `calls send, which takes a context.Context`
	client.Describe(context.TODO(), "a") // want `flow.Client.Describe; use the method that takes a \*flow.Context`
	os.Getenv("REGION")                  // want `os.Getenv; read it in flow.SideEffect`
	slog.Info("paid")                    // want `slog.Info; use ctx.Logger`
	fmt.Println("paid")                  // want `fmt.Println; use ctx.Logger`

	ctx.Logger().InfoContext(context.TODO(), w.Name(), slog.Int("cents", 1))
	fmt.Fprintf(new(strings.Builder), "%s %s", http.StatusText(http.StatusOK), net.ParseIP("::1"))
	_ = errors.Is(sql.ErrNoRows, os.ErrNotExist) || os.IsNotExist(nil)
	http.Header{}.Get("Accept")
}

func notAWorkflow() {
	go time.Sleep(time.Until(time.Now()))
	flow.Workflow[int, int]{}.Handle(nil, func(*flow.Context, int) (int, error) {
		return rand.Int(), nil // want `rand.Int`
	})
	flow.Activity[int, int]{}.Handle(nil, func(context.Context, int) (int, error) { return rand.Int(), nil })
}
