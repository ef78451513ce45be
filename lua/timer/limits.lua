-- The limits that several files check, and the C module too. docs/guarantees.md lists them.
return {
  ARGUMENTS = 4096,
  DELAY_MS = 3155760000000, -- 100 years
  GROUP_DEPTH = 100,
  LAST_SECOND = 253402300799, -- of the year 9999
  RECORDS = 1000000, -- of one kind in a save
  TABLE_DEPTH = 32,
  TEXT_BYTES = 1000,
  TIMES = 4294967295, -- and charges
  VALUES = 2000000, -- in the arguments of one saved timer
}
