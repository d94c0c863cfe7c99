-- What the type `t` is read as. A domain has the output function of its base type, and a renamed type keeps its own.
CASE t.typcategory WHEN 'S' THEN 'text' ELSE t.typoutput::text END
