CREATE SCHEMA IF NOT EXISTS store;

CREATE TABLE store.stock (item STRING NOT NULL, shelf STRING, jars INT);

INSERT INTO store.stock VALUES ('Apricot', 'jam', 12), ('Cherry', 'jam', 4), ('Heather', 'honey', 7);
