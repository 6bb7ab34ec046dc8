package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"ticklease"
)

const (
	ttlSeconds  = 30
	mostCallers = 64
)

// A contender gives, for a key, a function that takes the key and frees it.
type contender func(key string) (cycle func() error)

var contenders = map[string]func(url string) (contender, error){
	"ticklease":     connectTicklease,
	"ticklease-pin": connectPin,
	"redsync":       connectRedsync,
	"etcd":          connectEtcd,
}

func connectTicklease(url string) (contender, error) {
	ctx := context.Background()
	client, err := ticklease.Connect(ctx, url, ticklease.WithNamespace("go"))
	if err != nil {
		return nil, err
	}
	return func(key string) func() error {
		return func() error {
			lease, skip, err := client.TryAcquire(ctx, key)
			if err != nil {
				return err
			}
			if skip != nil {
				return fmt.Errorf("%s is busy", key)
			}
			_, err = lease.Release(ctx)
			return err
		}
	}, nil
}

// connectPin's cycle pins a record of a ledger, and ends the pin.
func connectPin(url string) (contender, error) {
	ctx := context.Background()
	client, err := ticklease.Connect(ctx, url, ticklease.WithNamespace("go"))
	if err != nil {
		return nil, err
	}
	ledger, err := client.Ledger("ledger")
	if err != nil {
		return nil, err
	}
	return func(key string) func() error {
		id := []byte(key)
		return func() error {
			pin, refusal, err := ledger.Admit(ctx, "target", id)
			if err != nil {
				return err
			}
			if pin == nil {
				return fmt.Errorf("%s was refused: %s", key, refusal)
			}
			_, err = pin.Finish(ctx)
			return err
		}
	}, nil
}

func connectRedsync(url string) (contender, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	options.PoolSize = mostCallers
	locks := redsync.New(goredis.NewPool(redis.NewClient(options)))
	return func(key string) func() error {
		mutex := locks.NewMutex("redsync:"+key, redsync.WithExpiry(ttlSeconds*time.Second))
		return func() error {
			if err := mutex.TryLock(); err != nil {
				return err
			}
			_, err := mutex.Unlock()
			return err
		}
	}, nil
}

func connectEtcd(url string) (contender, error) {
	client, err := etcd.NewFromURL(strings.Replace(url, "etcd://", "http://", 1))
	if err != nil {
		return nil, err
	}
	session, err := concurrency.NewSession(client, concurrency.WithTTL(ttlSeconds))
	if err != nil {
		return nil, err
	}
	return func(key string) func() error {
		ctx, mutex := context.Background(), concurrency.NewMutex(session, "/mutex/"+key)
		return func() error {
			if err := mutex.TryLock(ctx); err != nil {
				return err
			}
			return mutex.Unlock(ctx)
		}
	}, nil
}
