-- The entries of the state s.state. Its index is partial, and is only used if the condition is repeated.
{waiting} w WHERE w.state = s.state AND w.state > ''
