package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// Session returns what a browser keeps in place of a token: an expiry, signed with the token's digest.
// So any node can check it, the API does not take it, and it ends when the token is changed.
func Session(token string, expires time.Time) string {
	return sign(digestOf(token), strconv.FormatInt(expires.Unix(), 10))
}

// FindSession returns a caller with no role if the session has expired or is not one of theirs.
func (k Keys) FindSession(session string, now time.Time) Caller {
	expiry, _, _ := strings.Cut(session, ".")
	if expires, err := strconv.ParseInt(expiry, 10, 64); err != nil || expires <= now.Unix() {
		return Caller{}
	}
	for digest, caller := range k {
		if hmac.Equal([]byte(sign(digest, expiry)), []byte(session)) {
			return caller
		}
	}
	return Caller{}
}

func sign(digest [sha256.Size]byte, expiry string) string {
	mac := hmac.New(sha256.New, digest[:])
	mac.Write([]byte("perdure session " + expiry))
	return expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
