-- Tables in the shape of Microsoft's Northwind sample, with made-up rows.
CREATE SCHEMA northwind;
SET LOCAL search_path = northwind;
SELECT setseed(0.42);
CREATE TABLE customers (customer_id char(5) PRIMARY KEY, company_name varchar(40) NOT NULL, contact_name varchar(30), contact_title varchar(30),
    city varchar(15), region varchar(15), postal_code varchar(10), country varchar(15), phone varchar(24));
CREATE TABLE employees (employee_id serial PRIMARY KEY, first_name text, last_name text, hire_date date, reports_to int REFERENCES employees);
CREATE TABLE products (product_id serial PRIMARY KEY, product_name varchar(40) NOT NULL, supplier_id smallint, category_id smallint,
    unit_price real, units_in_stock smallint, reorder_level smallint, discontinued integer NOT NULL, tags text[], spec jsonb);
CREATE TABLE orders (order_id serial PRIMARY KEY, customer_id char(5) REFERENCES customers, employee_id int REFERENCES employees,
    order_date date, required_date date, shipped_date date, ship_via smallint, freight numeric(8, 2), ship_country varchar(15));
CREATE TABLE order_details (order_id int REFERENCES orders, product_id int REFERENCES products, unit_price numeric(8, 2) NOT NULL,
    quantity smallint NOT NULL, discount numeric(3, 2) NOT NULL, PRIMARY KEY (order_id, product_id));

INSERT INTO customers SELECT 'C' || lpad(n::text, 4, '0'), initcap(translate(left(md5(n::text), 7), '0123456789', 'aeioulmnrs')) || (ARRAY[' GmbH', ' & Sons', '''s Market'])[1 + n % 3],
    (ARRAY['Ana', 'José', 'Maria', 'Yang'])[1 + n % 4] || ' ' || (ARRAY['Anders', 'Moreno', 'O''Neil'])[1 + n % 3], (ARRAY['Owner', 'Sales Manager', 'Sales Agent'])[1 + n % 3],
    (ARRAY['Berlin', 'München', 'Portland', 'São Paulo', 'London', 'Lyon'])[1 + n % 6], CASE WHEN n % 6 = 2 THEN 'OR' END, lpad((n * 977)::text, 5, '0'),
    (ARRAY['Germany', 'Germany', 'USA', 'Brazil', 'UK', 'France'])[1 + n % 6], '(0' || n || ') 555-' || 1000 + n * 37 FROM generate_series(1, 40) n;
INSERT INTO employees (first_name, last_name, hire_date, reports_to)
    SELECT 'First' || n, 'Last' || n, date '1992-01-01' + n * 97, nullif(n / 2, 0) FROM generate_series(1, 9) n;
INSERT INTO products (product_name, supplier_id, category_id, unit_price, units_in_stock, reorder_level, discontinued, tags, spec)
    SELECT (ARRAY['Chai', 'Tofu', 'Côte', 'Sauce'])[1 + n % 4] || ' ' || n, 1 + n % 7, 1 + n % 5, 2.5 * n, n * 7 % 50, n % 4 * 10, (n % 9 = 0)::int,
    (ARRAY['bio', 'vegan', 'sale', 'new'])[1 + n % 3 : 2 + n % 3], jsonb_build_object('grams', n * 50, 'pack', jsonb_build_object('kind', (ARRAY['box', 'jar'])[1 + n % 2]), 'sizes', ARRAY[n, n + 1])
    FROM generate_series(1, 30) n;
INSERT INTO orders (customer_id, employee_id, order_date, required_date, shipped_date, ship_via, freight, ship_country)
    SELECT customer_id, 1 + n % 8, day, day + 14, CASE WHEN n % 17 > 0 THEN day + n % 20 END, 1 + n % 3, n * 7919 % 30000 / 100.0, country
    FROM (SELECT n, date '1996-07-04' + n * 2 AS day, 1 + (random() * 35)::int AS buyer FROM generate_series(1, 300) n) o
    JOIN customers ON customer_id = 'C' || lpad(buyer::text, 4, '0') ORDER BY n;
INSERT INTO order_details SELECT order_id, product_id, unit_price, 1 + (random() * 40)::int, (order_id + product_id) % 4 * 0.05
    FROM orders, products WHERE product_id < 29 AND random() < 0.09;
ANALYZE customers, employees, products, orders, order_details;
