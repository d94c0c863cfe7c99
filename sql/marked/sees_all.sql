-- A condition that is true, or else fails its statement: a row that a policy hides would be taken for gone.
(SELECT CASE WHEN row_security_active({named_regclass}) THEN {own:sees_all}() ELSE true END)
