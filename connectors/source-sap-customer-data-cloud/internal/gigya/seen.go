package gigya

import (
	"hash/maphash"
	"sync"
)

// generation is the least number of recent rows that seen remembers: more than any page or window.
const generation = 2 * MaxUncursored

// seen remembers the recent rows of a scroll by hash, so that a page or window that is read again
// delivers only what is new, and a row that SAP repeats cannot make up for one that it left out.
type seen struct {
	recent, older map[uint64]int32 // to the reply that last had the row
	reply, pass   int32            // the current reply, and the first of the current pass
}

var (
	seed     = maphash.MakeSeed()
	seenPool = sync.Pool{New: func() any { return &seen{recent: map[uint64]int32{}, older: map[uint64]int32{}} }}
)

func newSeen() *seen { return seenPool.Get().(*seen) }

func (s *seen) release() {
	clear(s.recent)
	clear(s.older)
	s.reply, s.pass = 0, 0
	seenPool.Put(s)
}

func (s *seen) nextReply(startsPass bool) {
	if s.reply++; startsPass {
		s.pass = s.reply
	}
}

// mark reports whether this pass has counted the row, and whether any pass has delivered it.
func (s *seen) mark(content []byte) (counted, delivered bool) {
	hash := maphash.Bytes(seed, content)
	last, ok := s.recent[hash]
	if !ok {
		last, ok = s.older[hash]
	}
	if len(s.recent) >= generation {
		s.recent, s.older = s.older, s.recent
		clear(s.recent)
	}
	s.recent[hash] = s.reply
	// Equal rows within one reply are two rows: the audit log's key is not known to be unique.
	delivered = ok && last != s.reply
	return delivered && last >= s.pass, delivered
}
