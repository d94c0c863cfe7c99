-- The condition that the change may change e.
({include:ops/obstacle} IS NULL)
