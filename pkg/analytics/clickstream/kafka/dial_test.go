package kafka

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"testing"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
)

// startHangingBroker starts a broker that never responds to a request with hangingKey. It signals each such request.
func startHangingBroker(t *testing.T, hangingKey protocol.ApiKey) (config Config, hangingRequests <-chan struct{}) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	responses := map[protocol.ApiKey]protocol.Message{
		protocol.ApiVersions: &apiversions.Response{ApiKeys: []apiversions.ApiKeyResponse{
			{ApiKey: int16(protocol.SaslHandshake), MaxVersion: 1}, {ApiKey: int16(protocol.SaslAuthenticate)},
		}},
		protocol.SaslHandshake: &saslhandshake.Response{Mechanisms: []string{"PLAIN"}},
	}
	signals := make(chan struct{}, 100)
	serveConnection := func(conn net.Conn) {
		defer conn.Close()
		context.AfterFunc(t.Context(), func() { _ = conn.Close() })
		for {
			version, correlationID, _, request, err := protocol.ReadRequest(conn)
			if err != nil {
				return
			}
			if request.ApiKey() == hangingKey {
				signals <- struct{}{}
			} else if protocol.WriteResponse(conn, version, correlationID, responses[request.ApiKey()]) != nil {
				return
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveConnection(conn)
		}
	}()
	return Config{Addresses: []string{listener.Addr().String()}, Topic: "clicks", Group: "group", SASL: "plain", Username: "user"}, signals
}

func TestAuthenticationTimesOutIfTheBrokerHangs(t *testing.T) {
	t.Parallel()
	for _, hangingKey := range []protocol.ApiKey{protocol.SaslHandshake, protocol.SaslAuthenticate} {
		t.Run(hangingKey.String(), func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 12*requestTimeout)
			defer cancel()
			config, hangingRequests := startHangingBroker(t, hangingKey)
			source, err := NewSource(config, "store", slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			defer source.Close()
			groupErrs := make(chan error, 1)
			go func() {
				_, err := source.groupConfig.Dialer.Dial("tcp", config.Addresses[0])
				groupErrs <- err
			}()
			if _, err := source.topic.countPartitions(ctx); err == nil {
				t.Error("countPartitions succeeded without authentication")
			}
			// One request is the consumer group's, and two are consecutive attempts of the metadata refresh.
			for range 3 {
				select {
				case <-hangingRequests:
				case <-ctx.Done():
					t.Fatal("the metadata refresh did not retry")
				}
			}
			select {
			case err := <-groupErrs:
				if !errors.Is(err, os.ErrDeadlineExceeded) {
					t.Errorf("the consumer group's error = %v, expected a timeout", err)
				}
			case <-ctx.Done():
				t.Error("the consumer group's dial did not time out")
			}
		})
	}
}
