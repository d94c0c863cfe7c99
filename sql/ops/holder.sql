-- The id of a failed row that e waits behind, or NULL.
(SELECT min({include:ops/holds}) FROM ({include:ops/stream_head}) w)
