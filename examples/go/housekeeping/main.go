// Housekeeping elects one node, which pages through two MongoDB collections and deletes the
// documents whose "expires" has passed. The cursors are saved in the lease's checkpoint, so a new
// leader goes on where the last one stopped. The URL's database holds the data and the leases.
//
//	TICKLEASE_URL=mongodb://db/app go run ./housekeeping -node n1
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"ticklease"
)

const pageSize = 100

var (
	node     = flag.String("node", "", "this node's label among the members")
	database = flag.String("database", "app", "the database with the collections uploads and exports")
	ttl      = flag.Duration("ttl", 30*time.Second, "how long a dead leader stays leader")
	pause    = flag.Duration("pause", time.Second, "the rest between pages")
)

func main() {
	flag.Parse()
	if err := run(os.Getenv("TICKLEASE_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(url string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	data, err := mongo.Connect(options.Client().ApplyURI(url))
	if err != nil {
		return err
	}
	defer data.Disconnect(context.Background())
	client, err := ticklease.Connect(ctx, url, ticklease.WithNamespace(cmp.Or(os.Getenv("TICKLEASE_NAMESPACE"), "cluster")))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close(ctx)) }()

	election, err := client.Election("housekeeping", ticklease.WithLabel(*node), ticklease.WithTTL(*ttl))
	if err != nil {
		return err
	}
	return election.Run(ctx, func(ctx context.Context, lease *ticklease.Lease) error {
		return lead(ctx, lease, data.Database(*database))
	})
}

// lead takes a page of each collection in turn. On a signal it ends between pages; on a loss, ctx
// cuts the page short.
func lead(ctx context.Context, lease *ticklease.Lease, db *mongo.Database) error {
	cursors := map[string]bson.ObjectID{}
	if saved := lease.Checkpoint(); saved != nil {
		if err := json.Unmarshal(saved, &cursors); err != nil {
			return err
		}
	}
	for {
		for _, task := range []string{"uploads", "exports"} {
			next, err := cleanPage(ctx, db.Collection(task), cursors[task])
			if err != nil {
				return err
			}
			fmt.Printf("%s cleaned %s from %s to %s\n", *node, task, cursors[task].Hex(), next.Hex())
			cursors[task] = next
		}
		checkpoint, err := json.Marshal(cursors)
		if err != nil {
			return err
		}
		if err := lease.SaveCheckpoint(ctx, checkpoint); err != nil {
			return err
		}
		select {
		case <-lease.Stopping():
			return nil
		case <-time.After(*pause):
		}
	}
}

// cleanPage returns the next cursor, which after the last page is the first one again.
func cleanPage(ctx context.Context, collection *mongo.Collection, after bson.ObjectID) (next bson.ObjectID, err error) {
	found, err := collection.Find(ctx, bson.M{"_id": bson.M{"$gt": after}},
		options.Find().SetSort(bson.M{"_id": 1}).SetProjection(bson.M{"_id": 1}).SetLimit(pageSize))
	if err != nil {
		return next, err
	}
	var page []struct {
		ID bson.ObjectID `bson:"_id"`
	}
	if err := found.All(ctx, &page); err != nil || len(page) == 0 {
		return next, err
	}
	next = page[len(page)-1].ID
	_, err = collection.DeleteMany(ctx, bson.M{"_id": bson.M{"$gt": after, "$lte": next}, "expires": bson.M{"$lt": time.Now()}})
	return next, err
}
