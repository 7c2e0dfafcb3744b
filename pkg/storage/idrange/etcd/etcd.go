// Package etcd stores the range counter in etcd.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
)

// callTimeout bounds every call. Without a deadline, the client waits for a connection indefinitely.
const callTimeout = 3 * time.Second

// Config locates the counter.
type Config struct {
	Addresses []string         `name:"addresses" default:"127.0.0.1:2379" placeholder:"HOST:PORT" help:"Members of the etcd cluster."`
	Key       string           `name:"key" default:"/shortfleet/ranges" placeholder:"KEY" help:"The etcd key that holds the range counter."`
	Username  string           `name:"username" placeholder:"NAME" help:"The etcd user to log in as."`
	Password  flagtypes.Secret `name:"password" placeholder:"SECRET" help:"Password of that user, or @FILE."`
	TLS       flagtypes.TLS    `embed:""`
}

// Counter is an idrange.Counter. Its key holds, in decimal, the lowest number that has not been returned yet.
// Every error of the etcd client is marked as an outage. A corrupt or exhausted counter is not.
type Counter struct {
	key          string
	clientConfig clientv3.Config
	// lock is a mutex that a caller can stop waiting for. It guards client and
	// isClosed, and prevents this process's transactions from conflicting with each other.
	lock     chan struct{}
	client   *clientv3.Client
	isClosed bool
}

// New returns a counter without connecting to etcd.
func New(config Config) (*Counter, error) {
	if len(config.Addresses) == 0 || config.Key == "" {
		return nil, errors.New("etcd: an address and a key are required")
	}
	tlsConfig, err := config.TLS.LoadConfig()
	if err != nil {
		return nil, fmt.Errorf("etcd: %w", err)
	}
	// By default gRPC can wait two minutes before it reconnects to a member that has recovered.
	reconnectBackoff := backoff.DefaultConfig
	reconnectBackoff.BaseDelay, reconnectBackoff.MaxDelay = 100*time.Millisecond, time.Second
	dialOptions := []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnectBackoff, MinConnectTimeout: callTimeout})}
	if config.TLS.ServerName != "" {
		// gRPC overwrites tlsConfig.ServerName with the authority, which by default is the member's address.
		dialOptions = append(dialOptions, grpc.WithAuthority(config.TLS.ServerName))
	}
	return &Counter{key: config.Key, lock: make(chan struct{}, 1), clientConfig: clientv3.Config{
		Endpoints: config.Addresses, TLS: tlsConfig, Username: config.Username, Password: string(config.Password),
		DialTimeout: callTimeout, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: callTimeout,
		DialOptions: dialOptions, Logger: zap.NewNop(),
	}}, nil
}

// Next implements idrange.Counter. It returns a number only after etcd has confirmed the transaction:
// reading the expected value after an error proves nothing, because another writer may have written it.
func (c *Counter) Next(ctx context.Context, floor uint64) (uint64, error) {
	var number uint64
	err := c.runOperation(ctx, func(ctx context.Context) error {
		for {
			storedNumber, revision, err := c.readCounter(ctx)
			if err != nil {
				return err
			}
			if number = max(storedNumber, floor); number == math.MaxUint64 {
				return fmt.Errorf("the counter in key %s is exhausted", c.key)
			}
			response, err := c.client.Txn(ctx).
				If(clientv3.Compare(clientv3.ModRevision(c.key), "=", revision)).
				Then(clientv3.OpPut(c.key, strconv.FormatUint(number+1, 10))).Commit()
			if err != nil || response.Succeeded {
				return apperror.MarkUnavailable(err)
			}
		}
	})
	if err != nil {
		return 0, err
	}
	return number, nil
}

// Ping returns an error unless the counter can be read from a quorum.
func (c *Counter) Ping(ctx context.Context) error {
	return c.runOperation(ctx, func(ctx context.Context) error {
		_, _, err := c.readCounter(ctx)
		return err
	})
}

// Close waits for the call in progress, and closes every connection.
func (c *Counter) Close() error {
	c.lock <- struct{}{}
	defer func() { <-c.lock }()
	client := c.client
	c.client, c.isClosed = nil, true
	if client == nil {
		return nil
	}
	return client.Close()
}

// readCounter returns zeros for an absent key, whose revision etcd also compares as 0.
func (c *Counter) readCounter(ctx context.Context) (number uint64, revision int64, err error) {
	response, err := c.client.Get(ctx, c.key)
	if err != nil || len(response.Kvs) == 0 {
		return 0, 0, apperror.MarkUnavailable(err)
	}
	if number, err = strconv.ParseUint(string(response.Kvs[0].Value), 10, 64); err != nil {
		return 0, 0, fmt.Errorf("the value of key %s is not a decimal counter", c.key)
	}
	return number, response.Kvs[0].ModRevision, nil
}

// runOperation calls operation with the lock held, a client, and a deadline.
func (c *Counter) runOperation(ctx context.Context, operation func(context.Context) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("etcd at %s: %w", strings.Join(c.clientConfig.Endpoints, ","), err)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return apperror.MarkUnavailable(ctx.Err())
	}
	if err := c.ensureClient(); err != nil {
		return apperror.MarkUnavailable(err)
	}
	return operation(ctx)
}

// ensureClient creates the client at the first call and not in New, because a client with a password authenticates when it is created.
func (c *Counter) ensureClient() (err error) {
	if c.isClosed {
		return errors.New("the counter is closed")
	}
	if c.client == nil {
		c.client, err = clientv3.New(c.clientConfig)
	}
	return err
}
