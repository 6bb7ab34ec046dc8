//go:build mongodb

package main

import (
	"context"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestMain(m *testing.M) { kit.Main(m, main) }

func TestHousekeepingOnMongoDBGoesOnFromTheCursorAfterAStopAndACrash(t *testing.T) {
	const documents = 60 * pageSize
	space := kit.NewSpaceOn(t, "mongodb")
	data := kit.Must(mongo.Connect(options.Client().ApplyURI(space.URL)))
	defer data.Disconnect(context.Background())
	db := data.Database(space.Namespace)
	defer db.Drop(context.Background())
	var halfExpired []bson.M
	for i := range uint32(documents) {
		var id bson.ObjectID
		binary.BigEndian.PutUint32(id[8:], i+1)
		halfExpired = append(halfExpired, bson.M{"_id": id, "expires": time.Now().AddDate(0, 0, int(i%2)*2-1)})
	}
	kit.Must(db.Collection("uploads").InsertMany(t.Context(), halfExpired))
	kit.Must(db.Collection("exports").InsertMany(t.Context(), halfExpired))

	var output kit.Output
	nodes := map[string]*kit.Program{}
	for _, name := range []string{"n1", "n2", "n3"} {
		nodes[name] = space.StartMain(t, &output, "-node", name, "-database", db.Name(), "-ttl", "5s", "-pause", "200ms")
	}
	observer := kit.Must(space.Connect(t, "observer").Election("housekeeping"))
	// pages gives the cursors of each page of uploads that the node has cleaned.
	pages := func(node string) (pages [][2]string) {
		for line := range strings.Lines(output.String()) {
			if words := strings.Fields(line); len(words) == 7 && words[0] == node && words[2] == "uploads" {
				pages = append(pages, [2]string{words[4], words[6]})
			}
		}
		return pages
	}
	leaderOf := func(count int) string {
		var members []ticklease.Member
		kit.Eventually(t, "the live nodes are listed, and their leader works", func() bool {
			members = kit.Must(observer.Members(t.Context()))
			return len(members) == count && members[0].IsLeader && len(pages(members[0].Label)) >= 2
		})
		return members[0].Label
	}
	lastPage := func(node string) [2]string { return pages(node)[len(pages(node))-1] }

	first := leaderOf(3)
	nodes[first].Stop(t)
	second := leaderOf(2)
	kit.Equal(t, pages(second)[0][0], lastPage(first)[1])

	nodes[second].Kill(t)
	third := leaderOf(1)
	// The crash may have come before the last page's cursor was saved.
	if from, last := pages(third)[0][0], lastPage(second); from != last[0] && from != last[1] {
		t.Fatalf("%s began at %s, after the page %v", third, from, last)
	}

	for _, collection := range []*mongo.Collection{db.Collection("uploads"), db.Collection("exports")} {
		kit.Eventually(t, "the expired documents are gone", func() bool {
			return kit.Must(collection.CountDocuments(t.Context(), bson.M{"expires": bson.M{"$lt": time.Now()}})) == 0
		})
		kit.Equal(t, kit.Must(collection.CountDocuments(t.Context(), bson.M{})), documents/2)
	}
	nodes[third].Stop(t)
}
