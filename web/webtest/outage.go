package webtest

// GoAwayOnSuccess has the database drop the first two connections that record a running action as executed. It returns
// the check that this has happened, and that a third was made.
func (s *Site) GoAwayOnSuccess() (check func()) {
	s.T.Helper()
	s.Exec(`
		CREATE SEQUENCE public.tries;
		CREATE FUNCTION public.away() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('public.tries') < 3 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER away BEFORE UPDATE ON remit.actions FOR EACH ROW WHEN (NEW.status = 'executed') EXECUTE FUNCTION public.away()`)
	return func() { s.WantValue("3", "SELECT last_value FROM public.tries") }
}
