package journal_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

// The entries are of rows with one column.
const column = catalog.FirstID

var first, second, third = uuid.UUID{15: 1}, uuid.UUID{15: 2}, uuid.UUID{15: 3}

func row(n byte) uuid.UUID { return uuid.UUID{0: 1, 15: n} }

// book writes entries as the tables' triggers would.
type book struct {
	*testing.T
	tx *database.Tx
}

func inBook(t *testing.T, test func(book)) {
	t.Parallel()
	err := pgtest.Open(t).Transact(t.Context(), func(tx *database.Tx) error {
		test(book{t, tx})
		return context.Canceled
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func (b book) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b book) want(got, want any) {
	b.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.Errorf("got %.300s, want %v", fmt.Sprint(got), want)
	}
}

func (b book) exec(sql string) {
	b.Helper()
	_, err := b.tx.Exec(b.Context(), sql)
	b.must(err)
}

// write adds entries, each written as show writes one: "1:a>b" is an update of row 1. A side that is empty has no image.
func (b book) write(action uuid.UUID, entries string) {
	b.Helper()
	image := func(cell string) any {
		switch cell {
		case "":
			return nil
		case "null":
			return `{"10": null}`
		}
		return fmt.Sprintf(`{"10": %q}`, cell)
	}
	for entry := range strings.FieldsSeq(entries) {
		before, after, _ := strings.Cut(entry[2:], ">")
		_, err := b.tx.Exec(b.Context(), "INSERT INTO remit.journal (action_uid, table_id, row_uid, before, after) VALUES ($1, 20, $2, $3::text::jsonb, $4::text::jsonb)",
			action, row(entry[0]-'0'), image(before), image(after))
		b.must(err)
	}
}

// imageBytes is what an image takes beside its cell.
const imageBytes = len(`{"10": ""}`)

// fill adds creates of new rows, each of just so many bytes.
func (b book) fill(action uuid.UUID, count, bytes int) error {
	_, err := b.tx.Exec(b.Context(), `INSERT INTO remit.journal (action_uid, table_id, row_uid, after)
		SELECT $1, 20, gen_random_uuid(), jsonb_build_object('10', repeat('x', $3)) FROM generate_series(1, $2)`, action, count, bytes-imageBytes)
	return err
}

func show(changes []delta.Change) string {
	side := func(image catalog.Row) string {
		switch {
		case image == nil:
			return ""
		case image[column] == nil:
			return "null"
		}
		return *image[column]
	}
	entries := make([]string, len(changes))
	for i, c := range changes {
		entries[i] = fmt.Sprintf("%d:%s>%s", c.UID[15], side(c.Before), side(c.After))
	}
	return strings.Join(entries, " ")
}

func TestEveryReaderGivesAnActionsWritesInOrder(t *testing.T) {
	inBook(t, func(b book) {
		for i, c := range []struct{ writes, effect string }{
			{"", ""},
			{"2:>a 1:a>b 3:c>", "2:>a 1:a>b 3:c>"},
			{"1:a>b 2:x>y 1:b>c", "1:a>c 2:x>y"},
			{"1:>a 1:a>b", "1:>b"},
			{"1:a>b 1:b>", "1:a>"},
			{"1:>a 2:a>a 1:a>", "2:a>a"},
			{"1:null>a 2:a>null 3:null>null", "1:null>a 2:a>null 3:null>null"},
			{"1:1.10>1.1 2:>9007199254740993", "1:1.10>1.1 2:>9007199254740993"},
		} {
			action, ctx := uuid.UUID{1: byte(i + 1)}, b.Context()
			b.write(action, c.writes)
			b.write(first, "1:other>action")

			writes, err := journal.Writes(ctx, b.tx, action)
			b.must(err)
			b.want(show(writes), c.writes)
			many, err := journal.WritesOf(ctx, b.tx, []uuid.UUID{first, action})
			b.must(err)
			b.want(show(many[action]), c.writes)
			b.want(len(many[first]), i+1)

			effect, err := journal.Read(ctx, b.tx, action)
			b.must(err)
			b.want(show(effect), c.effect)
			page, err := journal.ReadPage(ctx, b.tx, action, 0)
			b.must(err)
			b.want(show(page.Effect), c.effect)
			b.want(page.Next, 0)
			effect, err = journal.SoFar(ctx, b.tx, action)
			b.must(err)
			b.want(show(effect), c.effect)
		}
	})
}

func TestWritesAfterSkipsThoseThatAreKnown(t *testing.T) {
	inBook(t, func(b book) {
		b.write(second, "1:>x")
		b.write(first, "1:>a 2:>b 1:a>c")
		for known, want := range []string{"1:>a 2:>b 1:a>c", "2:>b 1:a>c", "1:a>c", "", ""} {
			writes, err := journal.WritesAfter(b.Context(), b.tx, first, known)
			b.must(err)
			b.want(show(writes), want)
		}
	})
}

func TestSizesCountBothImagesInTheOrderAsked(t *testing.T) {
	inBook(t, func(b book) {
		b.write(first, "1:ä>bc 2:>d")
		b.must(b.fill(second, 3, 1000))
		sizes, err := journal.Sizes(b.Context(), b.tx, second, third, first)
		b.must(err)
		b.want(sizes, []int{3000, 0, 3*imageBytes + 5})
		var bySQL int
		b.must(b.tx.QueryRow(b.Context(), "SELECT sum("+journal.Bytes+")::integer FROM remit.journal WHERE action_uid = $1", first).Scan(&bySQL))
		b.want(bySQL, sizes[2])
	})
}

func tooLarge(err error) bool {
	return err != nil && database.Explain(err) == database.ErrEffectTooLarge
}

func TestACallMayJournalUpToItsLimit(t *testing.T) {
	inBook(t, func(b book) {
		b.exec("SELECT " + journal.Limit)
		b.must(b.fill(first, 31, 1<<20))
		b.exec("SAVEPOINT step")
		b.must(b.fill(first, 1, 1<<20))
		b.want(tooLarge(b.fill(first, 1, imageBytes)), true)
		b.exec("ROLLBACK TO step")
		b.must(b.fill(first, 1, 1<<20))
	})
}

func TestAnActionIsLoadedAndUndoneUpToALargerLimit(t *testing.T) {
	inBook(t, func(b book) {
		b.must(b.fill(first, 40, 1<<20))
		b.exec("SAVEPOINT undo; SELECT " + journal.Limit)
		writes, err := journal.ToUndo(b.Context(), b.tx, first)
		b.must(err)
		b.want(len(writes), 40)
		b.must(b.fill(second, 40, 1<<20))
		b.want(tooLarge(b.fill(second, 1, imageBytes)), true)

		b.exec("ROLLBACK TO undo")
		b.must(b.fill(first, 1, imageBytes))
		_, err = journal.Read(b.Context(), b.tx, first)
		b.want(err, journal.ErrTooLargeToLoad)
		_, err = journal.ToUndo(b.Context(), b.tx, first)
		b.want(err, journal.ErrTooLargeToLoad)
	})
}

func (b book) pages(action uuid.UUID) (all []delta.Effect) {
	for from := int64(0); len(all) == 0 || from != 0; {
		page, err := journal.ReadPage(b.Context(), b.tx, action, from)
		b.must(err)
		if all, from = append(all, page.Effect), page.Next; len(all) > 10 {
			b.Fatal("the pages never end")
		}
	}
	return all
}

func TestPagesGiveEachWriteOnceWithinTheirBounds(t *testing.T) {
	inBook(t, func(b book) {
		for i, c := range []struct {
			count, bytes int
			want         []int
		}{
			{32, 20, []int{32}},
			{33, 20, []int{33}},
			{delta.MaxRows, 20, []int{delta.MaxRows}},
			{delta.MaxRows + 1, 20, []int{delta.MaxRows, 1}},
			{17, 1 << 20, []int{8, 8, 1}},
		} {
			action := uuid.UUID{1: byte(i + 1)}
			b.must(b.fill(action, c.count-1, c.bytes))
			b.write(first, "1:other>action")
			b.must(b.fill(action, 1, c.bytes))
			var lengths []int
			rows := map[uuid.UUID]bool{}
			for _, page := range b.pages(action) {
				lengths = append(lengths, len(page))
				for _, change := range page {
					rows[change.UID] = true
				}
			}
			b.want(lengths, c.want)
			b.want(len(rows), c.count)
		}
	})
}

func TestAWriteTooLargeToLoadIsShownCutAndStillChanged(t *testing.T) {
	inBook(t, func(b book) {
		b.write(first, "1:>a")
		b.exec(`INSERT INTO remit.journal (action_uid, table_id, row_uid, before, after) VALUES ('` + first.String() + `', 20, gen_random_uuid(),
			jsonb_build_object('10', repeat('x', 21 << 20) || 'a', '11', 'short'), jsonb_build_object('10', repeat('x', 21 << 20) || 'b', '11', 'short'))`)
		b.write(first, "2:>b")
		pages := b.pages(first)
		if len(pages) != 3 {
			b.Fatalf("there are %d pages", len(pages))
		}
		b.want(show(slices.Concat(pages[0], pages[2])), "1:>a 2:>b")
		huge := pages[1][0]
		b.want(huge.Changed(), []catalog.ID{column})
		b.want(len(*huge.After[column]) < 1200 && strings.Contains(*huge.After[column], "(cut; "), true)
		b.want(*huge.After[column+1], "short")
	})
}
