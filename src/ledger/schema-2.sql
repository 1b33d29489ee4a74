-- Like `proven`, these count the criteria of a cycle's last green gate.
ALTER TABLE cycles ADD COLUMN holds INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cycles ADD COLUMN present INTEGER NOT NULL DEFAULT 0;
