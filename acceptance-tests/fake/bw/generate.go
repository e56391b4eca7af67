package bw

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// Generate inserts n random rows that fit the provider's fields.
func (p *ODP) Generate(seed uint64, n int) {
	random := rand.New(rand.NewPCG(seed, 0))
	defer p.system.lock()()
	for clashes := 0; n > 0; {
		row := Row{}
		for _, c := range p.columns {
			if !c.technical() {
				row[c.Name] = c.Random(random)
			}
		}
		if p.insert(row) {
			n, clashes = n-1, 0
		} else if clashes++; clashes > 10000 {
			panic("bw: no keys are left in " + p.set)
		}
	}
}

// Random returns a value that fits the field. Texts are zero-padded numbers.
func (f *Field) Random(r *rand.Rand) string {
	moment := func() time.Time { return time.Date(1995, 1, 1, 0, 0, r.IntN(4*365*86400), 0, time.UTC) }
	switch f.Type {
	case Decimal:
		whole := strconv.Itoa(r.IntN(powerOfTen(min(cmp.Or(f.Precision, 33)-f.Scale, 5))))
		if f.Scale == 0 {
			return whole
		}
		return fmt.Sprintf("%s.%0*d", whole, f.Scale, r.IntN(powerOfTen(min(f.Scale, 9))))
	case Byte, SByte:
		return strconv.Itoa(r.IntN(128))
	case Int16, Int32, Int64:
		return strconv.Itoa(r.IntN(30000))
	case Double, Single:
		return strconv.FormatFloat(float64(r.IntN(8000))/8, 'f', -1, 64)
	case Boolean:
		return strconv.FormatBool(r.IntN(2) == 0)
	case DateTime:
		if f.DateOnly {
			return moment().Format(time.DateOnly)
		}
		return moment().Format("2006-01-02T15:04:05")
	case DateTimeOffset:
		return moment().Format(time.RFC3339)
	case Time:
		return moment().Format(time.TimeOnly)
	case GUID:
		return fmt.Sprintf("%08x-0000-4000-8000-%012x", r.Uint32(), r.Uint32())
	case Binary:
		return fmt.Sprintf("%02X", r.IntN(256))
	default:
		length := min(cmp.Or(f.MaxLength, 10), 18)
		return fmt.Sprintf("%0*d", length, r.IntN(powerOfTen(min(length, 8))))
	}
}

func powerOfTen(n int) int {
	power := 1
	for range n {
		power *= 10
	}
	return power
}
