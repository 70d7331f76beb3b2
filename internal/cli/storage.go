package cli

import (
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/s3"
)

// storage is where a command finds the values that are kept outside history.
type storage struct {
	perdure.Payloads
	bucket s3.Bucket
}

func (s *storage) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Folder, "payload-folder", "", "folder for large values (default: beside a SQLite file, or none)")
	flags.StringVar(&s.bucket.Name, "s3-bucket", "", "bucket for large values")
	flags.StringVar(&s.bucket.Region, "s3-region", "", "its region")
	flags.StringVar(&s.bucket.Endpoint, "s3-endpoint", "", "URL of a store other than AWS")
	flags.BoolVar(&s.bucket.PathStyle, "s3-path-style", false, "put the bucket in the path, not the host")
	flags.StringVar(&s.bucket.AccessKeyID, "s3-access-key-id", "", "key, in place of the AWS default chain")
	flags.StringVar(&s.bucket.SecretAccessKey, "s3-secret-access-key", "", "its secret")
	flags.StringVar(&s.bucket.SessionToken, "s3-session-token", "", "its session, if it is temporary")
}

func (s *storage) addLimitFlags(flags *pflag.FlagSet) {
	flags.Int64Var(&s.Threshold, "payload-threshold", 1<<20, "size above which a value leaves history, in bytes of base64")
	flags.Int64Var(&s.MaxSize, "payload-max-size", 64<<20, "largest such value")
	flags.Int64Var(&s.NamespaceBytes, "payload-namespace-bytes", 0, "most bytes of them in a namespace (default: no limit)")
	flags.Int64Var(&s.NamespaceObjects, "payload-namespace-objects", 0, "most of them in a namespace (default: no limit)")
	flags.Int64Var(&s.CompletionAllowance, "payload-completion-size", 0, "most bytes that a task may upload while storage drains (default: the largest value)")
	secondsVar(flags, &s.UploadExpiry, "payload-upload-expiry", time.Hour, "how long an upload is kept that no run has used")
}

func (s *storage) config() perdure.Payloads {
	config := s.Payloads
	if s.bucket != (s3.Bucket{Region: s.bucket.Region, PathStyle: s.bucket.PathStyle}) {
		config.S3 = s.bucket
	}
	return config
}

// storageOfEnvironment is for the commands that seldom open a database, and so have no flags for it.
func storageOfEnvironment() (perdure.Payloads, error) {
	var s storage
	flags := new(pflag.FlagSet)
	s.addFlags(flags)
	s.addLimitFlags(flags)
	err := readEnvironment(flags, os.Environ())
	return s.config(), err
}
