-- For substring(reason FROM ...): the reason without what an HTTP receiver answered, as base/reason.c gives it.
'^HTTP [0-9][^:]*|^(?!HTTP [0-9]).*'
