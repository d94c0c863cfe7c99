-- Has inserts go to :segment from now on.
SELECT setval({regclass:segment_seq}, :segment::bigint << {SEGMENT_BITS})
