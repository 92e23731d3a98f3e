-- +goose Up

-- A person's account at an OpenID provider. Both are empty until they first sign in through it.
ALTER TABLE remit.people ADD issuer text NOT NULL DEFAULT '', ADD subject text NOT NULL DEFAULT '';

CREATE UNIQUE INDEX people_by_subject ON remit.people (issuer, subject) WHERE subject <> '';
