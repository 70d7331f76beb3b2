package bundle

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	canonicalization = "json-recursive-ksort-v1"
	checksumKind     = "sha256"
	signatureKind    = "hmac-sha256"
)

// integrity is the section that vouches for all the others.
type integrity struct {
	Canonicalization string `json:"canonicalization"`
	ChecksumKind     string `json:"checksum_algorithm"`
	Checksum         string `json:"checksum"`
	SignatureKind    string `json:"signature_algorithm,omitempty"`
	Signature        string `json:"signature,omitempty"`
	KeyID            string `json:"key_id,omitempty"`
}

// A Signer signs bundles. The zero value does not.
type Signer struct{ Key, KeyID string }

func (s Signer) vouch(canonical []byte) integrity {
	sum := sha256.Sum256(canonical)
	i := integrity{Canonicalization: canonicalization, ChecksumKind: checksumKind, Checksum: hex.EncodeToString(sum[:])}
	if s.Key != "" {
		mac := hmac.New(sha256.New, []byte(s.Key))
		mac.Write(canonical)
		i.SignatureKind, i.Signature, i.KeyID = signatureKind, hex.EncodeToString(mac.Sum(nil)), s.KeyID
	}
	return i
}

// Trust says which bundles are taken. With a key, only those that it signed are.
type Trust struct {
	Key              string
	RequireSignature bool // even if the key was forgotten
}

// Signature says what is known of a bundle's.
type Signature string

// The possibilities.
const (
	Unsigned   Signature = "none"
	Unverified Signature = "not checked"
	Verified   Signature = "verified"
)

func (t Trust) verify(given integrity, canonical []byte) (Signature, error) {
	want := Signer{Key: t.Key}.vouch(canonical)
	switch {
	case given.Canonicalization != canonicalization || given.ChecksumKind != checksumKind:
		return "", refuse("integrity.missing", "it has no checksum by %s of %s", checksumKind, canonicalization)
	case given.Checksum != want.Checksum:
		return "", refuse("integrity.checksum_mismatch", "it has been altered since it was exported")
	case given.Signature == "" && (t.Key != "" || t.RequireSignature):
		return "", refuse("integrity.signature_missing", "it is not signed")
	case given.Signature == "":
		return Unsigned, nil
	case t.Key == "" && t.RequireSignature:
		return "", refuse("integrity.signature_key_unavailable", "there is no key to check its signature with")
	case t.Key == "":
		return Unverified, nil
	case given.SignatureKind != signatureKind || !hmac.Equal([]byte(given.Signature), []byte(want.Signature)):
		return "", refuse("integrity.signature_mismatch", "it was signed with another key, or has been altered")
	}
	return Verified, nil
}

// refuse names the rule that a bundle breaks, in the contract's words where it has any.
func refuse(rule, format string, args ...any) error {
	return protocol.BadBundle.Errorf("%s: %s", rule, fmt.Sprintf(format, args...))
}
