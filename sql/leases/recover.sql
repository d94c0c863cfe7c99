-- Whether the positions had to be rewound, which also ends every lease.
SELECT {own:recover}()
