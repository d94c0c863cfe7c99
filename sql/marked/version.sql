-- Which version of which row e is: its ctid (6 bytes) and the transaction that wrote it (4).
tidsend(e.ctid) || xidsend(e.xmin)
