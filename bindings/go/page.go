package ticklease

import (
	"cmp"
	"math"
)

// Page is a part of a listing.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"` // The after of the next call; empty on the last page.
}

// pieceLength bounds one call of a listing, and so the JSON that the library and Go hold at once.
const pieceLength = 1000

// list gathers up to limit items, or all for 0, a piece at a time.
func list[T any](after string, limit int, read func(after *string, limit int) reply) (Page[T], error) {
	if err := checkNotNegative("limit", limit); err != nil {
		return Page[T]{}, err
	}
	limit = cmp.Or(limit, math.MaxInt)
	page := Page[T]{Items: []T{}, Next: after}
	for {
		from := &page.Next
		if page.Next == "" {
			from = nil
		}
		piece, err := report[Page[T]](read(from, min(limit-len(page.Items), pieceLength)))
		if err != nil {
			return Page[T]{}, err
		}
		page = Page[T]{append(page.Items, piece.Items...), piece.Next}
		if page.Next == "" || len(page.Items) >= limit {
			return page, nil
		}
	}
}
