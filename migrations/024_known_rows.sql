-- +goose Up
-- How many rows of a held call's effect its caller may know of.
ALTER TABLE remit.actions ADD known_rows integer;
ALTER TYPE remit.new_action ADD ATTRIBUTE known_rows integer;
