// Package s3 keeps an engine's large values in Amazon S3, or in a store that speaks its protocol.
//
//	perdure.Config{DB: db, Payloads: perdure.Payloads{S3: s3.Bucket{Name: "payloads", Region: "eu-west-1"}}}
package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/perdure-dev/perdure/internal/payload"
)

// answerTimeout ends the wait on a store that has taken a request and says nothing.
const answerTimeout = 30 * time.Second

// Bucket is one that exists, for perdure.Payloads. Only its name is required.
type Bucket struct {
	Name string
	// Region is that of the AWS environment if empty, or else us-east-1.
	Region string
	// Endpoint is the URL of a store other than AWS. Most need PathStyle too.
	Endpoint  string
	PathStyle bool

	// With no key, credentials come from the AWS default chain, such as a role.
	AccessKeyID, SecretAccessKey, SessionToken string
}

// Open is how perdure.Open reaches the bucket. Applications do not call it.
func (b Bucket) Open(ctx context.Context) *payload.Bucket {
	client, problem := b.client(ctx)
	if problem != "" {
		return &payload.Bucket{Name: b.Name, Problem: problem}
	}
	return &payload.Bucket{Name: b.Name, Objects: objects{client, b.Name}}
}

func (b Bucket) client(ctx context.Context) (*s3.Client, payload.Problem) {
	endpoint, err := url.Parse(b.Endpoint)
	switch {
	case b.Name == "":
		return nil, payload.BucketMissing
	case b.AccessKeyID+b.SecretAccessKey+b.SessionToken != "" && (b.AccessKeyID == "" || b.SecretAccessKey == ""):
		return nil, payload.CredentialsIncomplete
	case b.Endpoint != "" && (err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https"):
		return nil, payload.EndpointInvalid
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(b.Region), config.WithDefaultRegion("us-east-1"),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = answerTimeout })),
		// Many other stores refuse the trailers of AWS's own checksums, and every object has ours.
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
	}
	if b.AccessKeyID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(b.AccessKeyID, b.SecretAccessKey, b.SessionToken)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, payload.ProfileInvalid
	}
	return s3.NewFromConfig(loaded, func(o *s3.Options) {
		if o.UsePathStyle = b.PathStyle; b.Endpoint != "" {
			o.BaseEndpoint = &b.Endpoint
		}
	}), ""
}

type objects struct {
	client *s3.Client
	bucket string
}

func (o objects) Put(ctx context.Context, key string, content *io.SectionReader) error {
	_, err := o.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &o.bucket, Key: &key, Body: content, ContentLength: new(content.Size())})
	return discreet(err)
}

func (o objects) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &key})
	if err != nil {
		return nil, discreet(err)
	}
	return body{object.Body}, nil
}

type body struct{ io.ReadCloser }

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.New("the object store stopped sending")
	}
	return n, err
}

func (o objects) Delete(ctx context.Context, key string) error {
	_, err := o.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &key})
	if err = discreet(err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// discreet keeps only the kind of an error, whose text may name the bucket, the endpoint or a key.
func discreet(err error) error {
	refusal, refused := errors.AsType[smithy.APIError](err)
	switch {
	case err == nil:
		return nil
	case refused && refusal.ErrorCode() == "NoSuchKey":
		return fs.ErrNotExist
	case refused:
		return fmt.Errorf("the object store answered %.40q", refusal.ErrorCode())
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("the object store's certificate is not trusted")
	}
	return errors.New("the object store cannot be reached, or no credentials were found")
}
