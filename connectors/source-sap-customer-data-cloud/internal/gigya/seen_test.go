package gigya

import (
	"strconv"
	"testing"
)

func TestSeenRemembersAGenerationInBoundedMemory(t *testing.T) {
	s := newSeen()
	defer s.release()
	const rows = 5*generation + 7
	s.nextReply(true)
	for i := range rows {
		if counted, delivered := s.mark([]byte(strconv.Itoa(i))); counted || delivered {
			t.Fatalf("row %d is new, and passes for a repeat", i)
		}
	}
	if held := len(s.recent) + len(s.older); held > 2*generation {
		t.Errorf("it holds %d rows", held)
	}
	for _, startsPass := range []bool{false, true} {
		s.nextReply(startsPass)
		if counted, delivered := s.mark([]byte(strconv.Itoa(rows - generation))); counted == startsPass || !delivered {
			t.Errorf("in a new pass (%t), a repeat is counted (%t) and delivered (%t)", startsPass, counted, delivered)
		}
	}
}
