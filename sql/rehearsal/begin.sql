-- A rehearsal holds its row for the application too, so it gives up soon on whatever else it must wait for.
SELECT set_config('lock_timeout', '500ms', true)
