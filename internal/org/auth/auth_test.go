package auth_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/org/auth"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/postgres/pgtest"
	"remit/models"
)

const (
	ada, bob = "ada@example.com", "bob@example.com"
	password = "correct horse battery"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type site struct {
	*testing.T
	*auth.Service
	db       *database.DB
	operator audit.Actor
}

func newSite(t *testing.T) *site {
	t.Parallel()
	db := pgtest.Open(t)
	return &site{T: t, Service: auth.New(db), db: db}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) text(text string, err error) string {
	s.Helper()
	s.must(err)
	return text
}

func (s *site) fails(code fault.Code, err error) {
	s.Helper()
	if !fault.Is(err, code) {
		s.Fatalf("got %v, want %s", err, code)
	}
}

func failure[T any](_ T, err error) error { return err }

func (s *site) person(email string, admin bool) *models.Person {
	s.Helper()
	person, err := s.CreatePerson(s.Context(), s.operator, email, password, admin)
	s.must(err)
	return person
}

func (s *site) check(email, password, address string) error {
	return failure(s.CheckPassword(s.Context(), email, password, address))
}

func (s *site) exec(sql string) {
	s.Helper()
	s.must(failure(s.db.Pool.Exec(s.Context(), sql)))
}

// race runs try n times at once, and counts the runs that report true.
func race(n int, try func(i int) bool) int {
	var running sync.WaitGroup
	var count atomic.Int64
	for i := range n {
		running.Go(func() {
			if try(i) {
				count.Add(1)
			}
		})
	}
	running.Wait()
	return int(count.Load())
}

func TestGuessesAreThrottledWithoutLockingTheOwnerOut(t *testing.T) {
	s := newSite(t)
	s.person(ada, false)
	if tried := race(25, func(int) bool { return fault.Is(s.check(ada, "guess", "192.0.2.1"), fault.Unauthorized) }); tried != 10 {
		t.Fatalf("%d guesses were tried, want 10", tried)
	}
	refusal := fault.From(s.check(" ADA@example.com", password, "192.0.2.1"))
	if refusal.Code != fault.RateLimited || refusal.RetryAfter <= 0 {
		t.Fatalf("%+v", refusal)
	}
	s.must(s.check(ada, password, "192.0.2.2"))
	s.exec("UPDATE remit.sign_in_attempts SET until = now() - interval '1 second'")
	s.must(s.check(ada, password, "192.0.2.1"))
}

func TestManyAddressesAndManyAccountsAreThrottledToo(t *testing.T) {
	s := newSite(t)
	s.person(ada, false)
	s.fails(fault.Unauthorized, s.check(ada, "guess", "192.0.2.1"))
	s.exec("UPDATE remit.sign_in_attempts SET attempts = 100")
	s.fails(fault.RateLimited, s.check(bob, "guess", "192.0.2.1"))
	s.fails(fault.RateLimited, s.check(ada, password, "192.0.2.2"))
	s.must(s.SetPassword(t.Context(), s.operator, ada, "a new password"))
	s.must(s.check(ada, "a new password", "192.0.2.2"))
	s.fails(fault.RateLimited, s.check(bob, "guess", "192.0.2.1"))
}

func TestAFailedSignInDoesNotTellWhoHasAnAccount(t *testing.T) {
	s := newSite(t)
	s.person(ada, false)
	s.text(s.InvitePerson(t.Context(), s.operator, bob))
	wrong := s.check(ada, "guess", "192.0.2.1")
	for _, email := range []string{bob, "nobody@example.com", "\x00\xff", ""} {
		if err := s.check(email, "", "192.0.2.1"); err == nil || !errors.Is(err, wrong) {
			t.Errorf("%q gave %v, want %v", email, err, wrong)
		}
	}
}

func TestTheLastAdminStays(t *testing.T) {
	s := newSite(t)
	admins := []*models.Person{s.person(ada, true)}
	s.fails(fault.Conflict, s.Disable(t.Context(), audit.Actor{Person: admins[0]}, ada))
	s.fails(fault.Conflict, s.SetAdmin(t.Context(), audit.Actor{Person: admins[0]}, ada, false))
	admins = append(admins, s.person(bob, true))
	if done := race(2, func(i int) bool {
		return s.Disable(t.Context(), audit.Actor{Person: admins[i]}, admins[1-i].Email) == nil
	}); done != 1 {
		t.Fatalf("%d of two admins disabled the other", done)
	}
}

func TestDisablingEndsSignInsTokensAndLinksForGood(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	signIn, token := s.text(s.SignIn(ctx, s.person(ada, false))), s.text(s.CreateToken(ctx, s.operator, ada, nil))
	link := path.Base(s.text(s.NewLink(ctx, s.operator, ada)))
	s.must(errors.Join(failure(s.SignedIn(ctx, signIn)), failure(s.TokenPerson(ctx, token)), failure(s.LinkPerson(ctx, link))))

	s.must(s.Disable(ctx, s.operator, ada))
	s.fails(fault.Unauthorized, s.check(ada, password, "192.0.2.1"))
	s.fails(fault.Conflict, failure(s.CreateToken(ctx, s.operator, ada, nil)))
	s.must(s.Enable(ctx, s.operator, ada))
	s.must(s.check(ada, password, "192.0.2.1"))
	s.fails(fault.Unauthorized, failure(s.SignedIn(ctx, signIn)))
	s.fails(fault.Unauthorized, failure(s.TokenPerson(ctx, token)))
	s.fails(fault.NotFound, failure(s.LinkPerson(ctx, link)))
}

func TestASignInEnds(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	person := s.person(ada, false)
	for _, end := range []func(secret string){
		func(secret string) { s.must(s.SignOut(ctx, secret)) },
		func(string) { s.must(s.SetPassword(ctx, s.operator, ada, "a new password")) },
		func(string) { s.exec("UPDATE remit.sign_ins SET expires_at = now() - interval '1 second'") },
	} {
		secret := s.text(s.SignIn(ctx, person))
		s.must(failure(s.SignedIn(ctx, secret)))
		end(secret)
		s.fails(fault.Unauthorized, failure(s.SignedIn(ctx, secret)))
	}
}

func TestAnInvitationWorksOnce(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	lost := path.Base(s.text(s.InvitePerson(ctx, s.operator, ada)))
	link := path.Base(s.text(s.NewLink(ctx, s.operator, ada)))
	s.fails(fault.NotFound, failure(s.UseLink(ctx, lost, "", password)))
	s.fails(fault.Invalid, failure(s.UseLink(ctx, link, "", "short")))
	if used := race(4, func(int) bool { return failure(s.UseLink(ctx, link, bob, password)) == nil }); used != 1 {
		t.Fatalf("the link worked %d times", used)
	}
	if people, err := s.People(ctx); err != nil || len(people) != 1 || people[0].Admin || s.check(ada, password, "192.0.2.1") != nil {
		t.Fatal(people, err)
	}
	link = path.Base(s.text(s.NewLink(ctx, s.operator, ada)))
	s.exec("UPDATE remit.links SET expires_at = now() - interval '1 second'")
	s.fails(fault.NotFound, failure(s.UseLink(ctx, link, "", password)))
}

func TestSetupLinksMakeOneAdminBetweenThem(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	links := []string{path.Base(s.text(s.SetupPath(ctx))), path.Base(s.text(s.SetupPath(ctx)))}
	s.text(s.InvitePerson(ctx, s.operator, bob))
	s.must(s.Disable(ctx, s.operator, bob))
	s.fails(fault.Conflict, failure(s.UseLink(ctx, links[0], bob, password)))
	made := race(4, func(i int) bool {
		person, err := s.UseLink(ctx, links[i%2], fmt.Sprint(i, ada), password)
		return err == nil && person.Admin
	})
	if again := s.text(s.SetupPath(ctx)); made != 1 || again != "" {
		t.Fatalf("%d admins were made, and the next link is %q", made, again)
	}
}

func TestAnOldSetupLinkDoesNotComeBackWhenTheAdminGoes(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	link := path.Base(s.text(s.SetupPath(ctx)))
	s.person(ada, true)
	s.must(s.Disable(ctx, s.operator, ada))
	s.fails(fault.NotFound, failure(s.UseLink(ctx, link, bob, password)))
	s.must(failure(s.UseLink(ctx, path.Base(s.text(s.SetupPath(ctx))), bob, password)))
}

func TestAMemberRevokesOnlyTheirOwnTokens(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	owner, other := s.person(ada, false), s.person(bob, false)
	token := s.text(s.CreateToken(ctx, s.operator, ada, nil))
	s.fails(fault.NotFound, s.RevokeToken(ctx, audit.Actor{Person: other}, token[:10]))
	s.must(s.RevokeToken(ctx, audit.Actor{Person: owner}, token[:10]))
	s.fails(fault.Unauthorized, failure(s.TokenPerson(ctx, token)))
}

func TestNoSecretIsStored(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	secrets := []string{password, s.text(s.SignIn(ctx, s.person(ada, true))), s.text(s.CreateToken(ctx, s.operator, ada, nil)), path.Base(s.text(s.NewLink(ctx, s.operator, ada)))}
	var stored string
	s.must(s.db.Pool.QueryRow(ctx, "SELECT schema_to_xml('remit', true, false, '')::text").Scan(&stored))
	for _, secret := range secrets {
		if strings.Contains(stored, secret) || !strings.Contains(stored, "$argon2id$") {
			t.Errorf("%s is stored, or no hash is", secret)
		}
	}
}
