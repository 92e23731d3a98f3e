package nodetest

// Down makes the source refuse connections, and ends those that it has.
func (s Source) Down() (mend func()) {
	s.T.Helper()
	database := s.Value("current_database()")
	s.Fixture.Exec("ALTER DATABASE " + database + " ALLOW_CONNECTIONS false")
	s.Fixture.Exec("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1", database)
	return func() { s.Fixture.Exec("ALTER DATABASE " + database + " ALLOW_CONNECTIONS true") }
}

// CutAtCommit makes the source's next commits of a write end their connection.
func (s Source) CutAtCommit() (mend func()) {
	s.T.Helper()
	s.Exec(`CREATE FUNCTION cut_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END $$;
		CREATE FUNCTION defer_cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN SET CONSTRAINTS remit_link.cut DEFERRED; RETURN NEW; END $$;
		CREATE CONSTRAINT TRIGGER cut AFTER INSERT ON remit_link.receipts INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.written) EXECUTE FUNCTION cut_commit();
		CREATE TRIGGER defer_cut BEFORE INSERT ON remit_link.receipts FOR EACH ROW EXECUTE FUNCTION defer_cut()`)
	return func() { s.Exec("DROP FUNCTION cut_commit, defer_cut CASCADE") }
}
