-- The key and the arguments of `reason`, as JSON, from which it is translated.
ALTER TABLE cycles ADD COLUMN wording TEXT;
