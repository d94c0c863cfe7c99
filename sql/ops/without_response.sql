-- For substring(reason FROM …): the reason without what an HTTP receiver answered, as base/reason.c gives it.
-- Reports cut stored causes too, as an instance of schema version 3 may write one after `migrate`.
'^HTTP [0-9][^:]*|^(?!HTTP [0-9]).*'
