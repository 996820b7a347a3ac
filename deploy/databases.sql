-- Runs once, when the Postgres volume is new. The database `temporal` exists already.
create database temporal_visibility;

\getenv password QUERYLOOP_DB_PASSWORD
create role queryloop login password :'password';
create database queryloop owner queryloop;
revoke connect on database temporal, temporal_visibility from public;
