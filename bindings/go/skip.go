package ticklease

import (
	"cmp"

	"ticklease/internal/native"
)

// String describes the skip in a sentence.
func (s *Skip) String() string {
	if s.message == "" {
		return string(s.Reason)
	}
	return s.message
}

// skipOf returns why a try was not granted. Both results are nil if it was.
func skipOf(r reply) (*Skip, error) {
	if r.err != nil || r.Status == native.StatusOK {
		return nil, r.err
	}
	skip, err := decode[*Skip](r.Details)
	if skip == nil {
		return nil, cmp.Or[error](err, &Error{Kind: ErrInternal, Message: r.Message})
	}
	skip.message = r.Message
	return skip, nil
}
