package flowvet

import (
	"go/types"
	"path"
	"strings"
)

// An entry lists some hazardous functions, methods and variables of a package.
type entry struct {
	kind kind
	// names are patterns for [path.Match], between spaces. A method is "Type.Method".
	names string
}

const draws = "ExpFloat64 Float32 Float64 Int* NormFloat64 Perm Shuffle Uint*"

// catalog judges the standard library, and libraries whose source misleads. What
// it leaves out of the standard library is safe.
var catalog = map[string][]entry{
	"time": {
		{clock, "Now Since Until"},
		{sleep, "Sleep After AfterFunc NewTimer NewTicker Tick"},
		{setting, "Local Time.Local"},
	},
	"context": {{sleep, "WithTimeout* WithDeadline*"}, {goroutine, "AfterFunc"}},

	"math/rand":      {{random, draws + " Read Seed"}},
	"math/rand/v2":   {{random, draws + " N"}},
	"crypto/rand":    {{random, "*"}},
	"crypto/ecdsa":   {{random, "GenerateKey Sign SignASN1"}},
	"crypto/ed25519": {{random, "GenerateKey"}},
	"crypto/rsa":     {{random, "GenerateKey Encrypt* SignPSS"}},
	"hash/maphash":   {{random, "MakeSeed"}},

	"sync": {
		{goroutine, "WaitGroup.Go WaitGroup.Wait"},
		{channel, "Cond.Wait"},
		{lock, "Mutex.Lock RWMutex.Lock RWMutex.RLock Locker.Lock"},
		{mapOrder, "Map.Range"},
	},
	"maps":    {{mapOrder, "All Keys Values"}},
	"reflect": {{mapOrder, "Value.MapKeys Value.MapRange"}},

	"fmt":      {{logging, "Print*"}, {inputOutput, "Scan Scanf Scanln"}},
	"log":      {{logging, "Print* Fatal* Output Logger.Print* Logger.Fatal* Logger.Output"}},
	"log/slog": {{logging, "Debug* Info* Warn* Error* Log LogAttrs Default With"}},

	"os": {
		{setting, "Args Environ Executable ExpandEnv Get* Hostname LookupEnv TempDir User*"},
		{logging, "Stdout Stderr"},
		{inputOutput, "Ch* Clearenv CopyFS Create* DirFS Exit FindProcess Lchown Link Lstat Mkdir* Open* Pipe Read* Remove* " +
			"Rename Setenv StartProcess Stat Stdin Symlink Truncate Unsetenv WriteFile Process.* Root.* " +
			"File.Ch* File.Close File.Read* File.Seek File.Stat File.Sync File.Truncate File.Write*"},
	},
	"os/exec":       {{inputOutput, "LookPath Cmd.CombinedOutput Cmd.Output Cmd.Run Cmd.Start Cmd.Wait"}},
	"os/signal":     {{inputOutput, "*"}},
	"os/user":       {{setting, "Current Lookup*"}},
	"runtime":       {{setting, "GOMAXPROCS NumCPU NumGoroutine ReadMemStats"}},
	"io/ioutil":     {{inputOutput, "ReadDir ReadFile TempDir TempFile WriteFile"}},
	"path/filepath": {{inputOutput, "EvalSymlinks Glob Walk WalkDir"}},
	"net": {{inputOutput, "Dial Dial[A-Z]* Dialer.Dial* Interface[A-Zs]* Listen Listen[A-Z]* Lookup* Resolve* " +
		"Listener.Accept *Conn.Read* *Conn.Write* conn.Read conn.Write"}},
	"net/http": {{inputOutput, "Get Head Post PostForm ListenAndServe* Serve ServeTLS Client.* " +
		"Server.ListenAndServe* Server.Serve* *.RoundTrip"}},
	"net/rpc":      {{inputOutput, "Dial* Client.*"}},
	"net/smtp":     {{inputOutput, "Dial SendMail Client.*"}},
	"crypto/tls":   {{inputOutput, "Dial DialWithDialer Dialer.Dial* Listen LoadX509KeyPair Conn.Handshake* Conn.Read Conn.Write"}},
	"database/sql": {{inputOutput, "DB.* Conn.* Tx.* Stmt.* Row.Scan Rows.Next Rows.Scan"}},

	"github.com/google/uuid":   {{uniqueID, "New NewString NewRandom NewUUID NewV6 NewV7"}},
	"github.com/gofrs/uuid/v5": {{uniqueID, "NewV[1467]"}},
	"github.com/oklog/ulid/v2": {{uniqueID, "Make"}},
	"golang.org/x/exp/maps":    {{mapOrder, "Keys Values"}},
}

// catalogued returns the kind of hazard that the object is known to be.
func catalogued(object types.Object) (kind, bool) {
	if object.Pkg() == nil {
		return 0, false
	}
	if object.Pkg().Path() == flowPath {
		return clientCall, takes(object.Type(), isGoContext)
	}
	for _, e := range catalog[object.Pkg().Path()] {
		for pattern := range strings.FieldsSeq(e.names) {
			if matches(pattern, memberName(object)) {
				return e.kind, true
			}
		}
	}
	return 0, false
}

// matches keeps a pattern for functions from matching a method.
func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched && strings.Contains(pattern, ".") == strings.Contains(name, ".")
}
