-- A struct reference to e, as store/marked/source.c reads it.
int8send(e.outbox_seq) || int8send({identity}) || int4send({partition}) || {include:marked/version}
